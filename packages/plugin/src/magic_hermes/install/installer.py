"""Install magic-hermes into a Hermes home, or take it out. The irreversible step comes last."""

from __future__ import annotations

import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..profile.config import Config
from ..profile.errors import SetupError
from ..profile.settings import Settings
from . import required_settings, shim
from .file_transaction import FileTransaction
from .loaders import ask_hermes
from .options import InstallOptions
from .progress import Progress
from .record import HomeRecord

if TYPE_CHECKING:
    from magic_hermes_bridge import Runtime

_LOAD_SECONDS = 180
_OWNERS = "magic_hermes.owners"


class Installer:
    def __init__(
        self, home: Path, options: InstallOptions, progress: Progress, changes: FileTransaction
    ) -> None:
        self._home, self._options, self._progress, self._changes = home, options, progress, changes
        self._new_owners = options.owners or []
        self._pin = options.backend
        """What `magic_hermes.backend` is set to. Falling back never sets it."""

    def run(self) -> None:
        _require_hermes()
        shim.require_free(self._home)
        record, old = HomeRecord.read(self._home), self._read_config()
        wanted = self._wanted_backend(old)
        self._choose_owners(old)
        new = self._wired(old)  # Now, so that a file we cannot edit is refused before any download.
        if self._options.semantic:
            from .semantic import install_semantic

            install_semantic(self._home, self._progress, dry_run=self._options.dry_run)
        backend, runtime = ("embedded", None) if wanted == "embedded" else self._upstream(wanted)
        if (current := self._read_config()).text != old.text:
            old, new = current, self._wired(current)
        self._progress.fields["backend"] = backend
        self._describe(old, new)
        if not self._options.dry_run:
            self._apply(old, new, replace(record, backend=backend))
        if runtime:
            from .store import open_shared_store

            open_shared_store(runtime, self._progress, dry_run=self._options.dry_run)
        self._progress.show(self._closing(backend))

    def _read_config(self) -> Config:
        """Read config.yaml. With --skip-config, an unreadable one counts as empty."""
        try:
            return Config.read(self._home)
        except SetupError:
            if not self._options.skip_config:
                raise
            return Config(self._home / "config.yaml", "")

    def _choose_owners(self, config: Config) -> None:
        if not self._new_owners and config.get(_OWNERS) is None:
            from .owners import choose_owners

            may_ask = not (self._options.dry_run or self._options.skip_config)
            self._new_owners = choose_owners(self._home, self._progress, may_ask=may_ask)

    def _wired(self, config: Config) -> Config:
        owners = config.settings().owners
        if added := [each for each in dict.fromkeys(self._new_owners) if each not in owners]:
            config = config.changed(_OWNERS, [*owners, *added])
        take_slot = self._options.replace_memory_provider
        if self._options.skip_config:
            with suppress(SetupError):
                return required_settings.wired(config, self._pin, take_slot=take_slot)
            config = Config(config.path, "")
        return required_settings.wired(config, self._pin, take_slot=take_slot)

    def _wanted_backend(self, config: Config) -> str:
        override = Settings.from_config({}).backend
        if self._pin and override not in ("auto", self._pin):
            self._progress.warn(
                f"MAGIC_HERMES_BACKEND is {override}, which wins until you unset it."
            )
        if self._pin:
            return self._pin
        configured = config.settings().backend
        if configured == "embedded" and self._options.asks_for_upstream:
            self._pin = "auto"
            return self._wanted_backend(config)
        if configured == "embedded":
            fix = "Unset MAGIC_HERMES_BACKEND" if override == "embedded" else "Pass --backend auto"
            self._progress.warn(f"You chose the embedded backend. {fix} to use Magic Context.")
        return configured

    def _upstream(self, wanted: str) -> tuple[str, Runtime | None]:
        from magic_hermes_bridge import Unavailable

        from .upstream import RuntimeSelector

        try:
            runtime = RuntimeSelector(self._options, self._progress, self._changes).choose()
        except Unavailable as error:
            if wanted == "magic-context":
                raise SetupError(error.reason, error.fix) from error
            self._progress.fields["fallback"] = {"reason": error.reason, "fix": error.fix}
            self._progress.warn(
                f"{error.reason} Hermes gets the embedded backend instead: bounded context, search,"
                " notes and memory, without summaries or the store shared with Pi and OpenCode."
                f" To upgrade: {error.fix} Then run `magic-hermes install` again."
            )
            return "embedded", None
        if runtime:
            copy = runtime.copy
            self._progress.fields.update(
                node=runtime.node.path, package_root=copy.root, package_version=copy.version
            )
        return "magic-context", runtime

    def _describe(self, old: Config, new: Config) -> None:
        progress, options = self._progress, self._options
        if kept := required_settings.other_provider(new):
            progress.warn(
                f"{required_settings.PROVIDER_SETTING} stays {kept}:"
                " our engine does not need the slot."
                " --replace-memory-provider takes it."
            )
        elif taken := required_settings.other_provider(old):
            progress.warn(f"Our memory provider replaces {taken}; uninstall brings it back.")
        if (engine := old.get(required_settings.ENGINE_SETTING)) not in (
            None,
            "",
            "compressor",
            required_settings.ENGINE,
        ):
            progress.warn(f"Our context engine replaces {engine}; uninstall brings it back.")
        diff = progress.fields["diff"] = old.diff(new)
        if not diff:
            progress.step(f"{old.path} needs no change")
        elif options.skip_config:
            progress.warn(f"{old.path} is left alone. Hermes uses magic-hermes once it has this:")
        elif options.dry_run:
            progress.step(f"Would back {old.path} up, and change it")
        if diff and (options.skip_config or options.dry_run):
            progress.show(diff)
        if options.dry_run and not shim.is_current(self._home):
            progress.step(f"Would write {shim.shim_path(self._home)}")

    def _apply(self, old: Config, new: Config, record: HomeRecord) -> None:
        if not shim.is_current(self._home):
            shim.write(self._home, self._changes)
            self._progress.step(f"Wrote {shim.shim_path(self._home)}")
        self._verify(new)
        if new.text != old.text and not self._options.skip_config:
            record = record.after(old, new, save_config(new, self._progress, self._changes))
        self._changes.write(HomeRecord.path(self._home), record.to_bytes())

    def _verify(self, config: Config) -> None:
        try:
            with self._progress.working("Asking Hermes to load the plugin"):
                loaded = ask_hermes(sys.executable, self._home, config, timeout=_LOAD_SECONDS)
        except subprocess.TimeoutExpired as error:
            reason = f"Hermes did not load its plugins in {_LOAD_SECONDS} s."
            raise SetupError(reason, "Look for one that hangs: `hermes plugins list`.") from error
        loaded.require_plugin()
        loaded.require_engine()
        loaded.require_provider()
        self._progress.step(f"Hermes {loaded.version} loads our engine and memory provider")

    def _closing(self, backend: str) -> str:
        if self._options.dry_run:
            return "This was a dry run: nothing was written."
        name = "the embedded backend" if backend == "embedded" else "Magic Context"
        return (
            f"magic-hermes is set up on {name}. Restart Hermes if it is running."
            " There, /ctx-help lists what you can do."
        )


def save_config(config: Config, progress: Progress, changes: FileTransaction) -> Path | None:
    """Save the config, and return its backup if there was a file to back up."""
    backup = changes.back_up(config.path) if config.path.exists() else None
    changes.write(config.path, config.text.encode())
    progress.fields["config_backup"] = backup
    progress.step(f"Changed {config.path}; backup: {backup}" if backup else f"Wrote {config.path}")
    return backup


def _require_hermes() -> None:
    if not find_spec("hermes_cli"):
        raise SetupError(
            f"{sys.executable} does not have Hermes, and the plugin must be installed beside it.",
            "Run `tools/install` in a clone of magic-hermes.",
        )


def uninstall(home: Path, progress: Progress, changes: FileTransaction, *, dry_run: bool) -> None:
    old = Config.read(home)
    new = HomeRecord.read(home).restored(old)
    diff = progress.fields["diff"] = old.diff(new)
    has_shim, folder = shim.is_ours(home), shim.shim_path(home).parent
    if not diff:
        progress.step(f"{old.path} needs no change")
    elif dry_run:
        progress.step(f"Would back {old.path} up, and change it")
        progress.show(diff)
    else:
        save_config(new, progress, changes)
    if dry_run:
        if has_shim:
            progress.step(f"Would remove {folder}")
        progress.show("This was a dry run: nothing was written.")
        return
    changes.remove(HomeRecord.path(home))
    if has_shim:
        shim.remove(home)
        progress.step(f"Removed {folder}")
    progress.show(
        "magic-hermes is out of Hermes; restart Hermes if it is running. The journal in"
        f" {HomeRecord.path(home).parent}, the shared store and our copy of Magic Context are kept."
    )
