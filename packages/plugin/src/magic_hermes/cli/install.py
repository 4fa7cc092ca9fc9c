"""The command lines of `install` and `uninstall`."""

from __future__ import annotations

import argparse
import re
import runpy
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from magic_hermes_bridge import BridgeError

from ..install.file_transaction import FileTransaction
from ..install.installer import Installer, uninstall
from ..install.options import InstallOptions
from ..install.progress import Progress
from ..profile.errors import SetupError
from ..profile.home import find_home
from .transfer import offer_import

_FIELDS = ("home", "diff", "config_backup")
_INSTALL_FIELDS = (
    *("backend", "fallback", "node", "package_root", "package_version"),
    *("store", "store_backup"),
)


def configure_install(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=("auto", "magic-context", "embedded"),
        help="use this backend, and keep it in config.yaml (default: the one set there, or auto)",
    )
    parser.add_argument(
        "--version",
        type=_version,
        metavar="X.Y.Z",
        help="this version of Magic Context, not the validated one",
    )
    parser.add_argument("--package-root", metavar="PATH", help="use this copy of Magic Context")
    _flag(parser, "--with-node", "fetch Node from conda-forge if none here is new enough")
    parser.add_argument(
        "--owner",
        dest="owners",
        action="append",
        type=_account,
        metavar="PLATFORM:ID",
        help="a gateway account of yours; repeat it for each (default: ask in a terminal)",
    )
    _flag(parser, "--semantic", "fetch the model for search by meaning")
    _flag(parser, "--replace-memory-provider", "take Hermes' memory slot from another provider")
    _flag(parser, "--skip-config", "leave config.yaml alone, and show what it needs")
    parser.add_argument(
        "--import",
        dest="wants_import",
        action=argparse.BooleanOptionalAction,
        help="import the history that Hermes has (default: ask in a terminal)",
    )
    _add_common(parser)
    parser.set_defaults(run=partial(_install, parser))


def configure_uninstall(parser: argparse.ArgumentParser) -> None:
    _add_common(parser)
    parser.set_defaults(run=_uninstall)


def _add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-p", "--profile", metavar="NAME", help="a Hermes profile (default: the active)"
    )
    _flag(parser, "--dry-run", "show the plan and the config's diff, and write nothing")
    _flag(parser, "--json", "print the result as JSON")


def _flag(parser: argparse.ArgumentParser, name: str, summary: str) -> None:
    parser.add_argument(name, action="store_true", help=summary)


def _version(text: str) -> str:
    if not (found := re.fullmatch(r"v?(\d+\.\d+\.\d+(-[\w.-]+)?)", text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a version such as 0.38.1")
    return found[1]


def _account(text: str) -> str:
    platform, _, user = (part.strip() for part in text.partition(":"))
    if not (platform and user):
        raise argparse.ArgumentTypeError(f"{text!r} is not an account such as telegram:12345")
    return f"{platform.lower()}:{user}"


def _install(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    options = InstallOptions(
        **{each.name: getattr(arguments, each.name) for each in fields(InstallOptions)}
    )
    if options.backend == "embedded" and options.asks_for_upstream:
        parser.error("--backend embedded has no use for --version, --package-root or --with-node")

    def install(home: Path, progress: Progress, changes: FileTransaction) -> None:
        # The plugin's folder may be newer than the wheels, which Hermes loads in its place.
        plugin = home / "plugins" / "magic-hermes"
        if (plugin / "plugin").is_dir() and find_spec("hermes_cli") and not options.dry_run:
            runpy.run_path(str(plugin / "__init__.py"))["update_wheels"](arguments.argv)
        Installer(home, options, progress, changes).run()

    return _run(
        arguments,
        (*_FIELDS, *_INSTALL_FIELDS),
        install,
        partial(offer_import, wanted=False if options.dry_run else arguments.wants_import),
    )


def _uninstall(arguments: argparse.Namespace) -> int:
    return _run(arguments, _FIELDS, partial(uninstall, dry_run=arguments.dry_run))


def _run(
    arguments: argparse.Namespace,
    names: tuple[str, ...],
    work: Callable[[Path, Progress, FileTransaction], None],
    afterwards: Callable[[Path, Progress], None] = lambda home, progress: None,
) -> int:
    progress = Progress(as_json=arguments.json, dry_run=arguments.dry_run, **dict.fromkeys(names))
    try:
        home = progress.fields["home"] = find_home(arguments.profile)
        progress.step(f"Hermes home: {home}")
        with FileTransaction() as changes:
            work(home, progress, changes)
    except (SetupError, BridgeError) as error:
        return _fail(progress, error.reason, error.fix)
    except OSError as error:
        return _fail(progress, f"{error.filename or 'A file'}: {error.strerror or error}.", "")
    afterwards(home, progress)
    return progress.finish()


def _fail(progress: Progress, reason: str, fix: str) -> int:
    progress.fields["config_backup"] = None
    progress.show("Stopped. Hermes' set-up is as it was before.")
    return progress.finish(reason, fix)
