"""How well and how fast search finds things. See docs/internals/search.md."""

from __future__ import annotations

import argparse
import os
import shelve
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from magic_hermes.profile.search import DEFAULT_MODEL, model_loader
from magic_hermes_governor.errors import ModelUnavailable
from magic_hermes_governor.search.meaning import Meaning

from . import hints, quality, speed, word_forms
from .data import Corpus, LocomoStyle, RememberingEmbedder, read_locomo, read_session

_FITTING_QUESTIONS = Path(__file__).with_name("fitting_questions.json")


def main(argv: Sequence[str]) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if bool(arguments.session) != bool(arguments.questions):
        parser.error("--session and --questions go together")
    style = LocomoStyle(arguments.speaker, not arguments.no_timestamps, not arguments.no_captions)
    try:
        locomo = list(read_locomo(arguments.locomo, style))
        session = arguments.session and read_session(arguments.session, arguments.questions)
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"the data cannot be read: {error!r}")
    with ExitStack() as cleanup:
        arguments.cache = arguments.cache or Path(cleanup.enter_context(TemporaryDirectory()))
        arguments.cache.mkdir(parents=True, exist_ok=True)
        try:
            meaning = _meaning(arguments, cleanup)
        except ModelUnavailable as error:
            parser.error(str(error))
        _report(arguments, locomo, session, meaning)


def _report(
    arguments: argparse.Namespace,
    locomo: list[Corpus],
    session: Corpus | None,
    meaning: Meaning | None,
) -> None:
    if arguments.speed:
        print(speed.report(locomo, arguments.speed, arguments.cache, arguments.model, meaning))
    elif arguments.hints:
        print(hints.report(arguments.hints, meaning))
    elif arguments.fit:
        from . import fit

        sessions = [read_session(arguments.session, [_FITTING_QUESTIONS])] if session else []
        print(fit.report(locomo, sessions, meaning))
    else:
        print(quality.report(locomo, session, meaning), word_forms.report(), sep="\n\n")


def _meaning(arguments: argparse.Namespace, cleanup: ExitStack) -> Meaning | None:
    if not (loader := model_loader(arguments.model, {})):
        return None
    kept = cleanup.enter_context(shelve.open(os.fspath(arguments.cache / "vectors")))  # noqa: SIM115
    embedder = RememberingEmbedder(loader(), kept)
    return Meaning(lambda: embedder, waits=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev bench search", description=__doc__)
    add = parser.add_argument
    add("locomo", type=Path, metavar="LOCOMO", help="a LoCoMo file, such as locomo10.json")
    add("--session", type=Path, metavar="JSONL", help="a coding session, a message on each line")
    add("--questions", type=Path, metavar="JSON", action="append", default=[], help="about it")
    add(
        "--model",
        nargs="?",
        default="none",
        const=DEFAULT_MODEL.repository,
        help="also search by meaning, with the installed model or this `embedding_model`",
    )
    add("--cache", type=Path, metavar="FOLDER", help="keep vectors and journals for the next run")
    add("--speaker", choices=("name", "text"), default="name", help="where LoCoMo's speaker goes")
    add("--no-timestamps", action="store_true", help="leave out when it was said")
    add("--no-captions", action="store_true", help="leave out what pictures show")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--speed", type=int, metavar="N", help="time searches in N messages instead")
    instead("--fit", action="store_true", help="fit and cross-validate the weights instead")
    instead(
        "--hints", type=Path, nargs="+", metavar="FILE", help="print these sessions' hints instead"
    )
    return parser
