"""Hold a short conversation with a fold through the user's own provider: `doctor --provider`."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import subprocess
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from magic_hermes_governor.journal import Journal
from magic_hermes_governor.transcript import Transcript

from . import offline
from .checks import CheckResult, Rows
from .environment import Environment
from .prove import prepare_home

Json = dict[str, Any]

_SECONDS = 300
_WINDOW = 64_000  # the least that Hermes takes, so that little text makes a fold
_SESSION = "doctor"
_NOWHERE = "http://127.0.0.1:0"
_OWN_PREFIXES = ("HERMES_", "MAGIC_", "XDG_", "PI_", "TERMINAL_")
_PRICES = "cache/openrouter_model_metadata.json"
_FIX = "Check that `hermes -z hello` works; if it does, report this with the row above."


def check_provider(environment: Environment) -> Rows:
    if not (python := environment.python.or_none()):
        yield CheckResult("provider.turns", "FAIL", "There is no Hermes.", "Pass --hermes-python.")
        return
    code = f"osprey-{secrets.token_hex(3)}"
    with TemporaryDirectory(prefix="magic-hermes-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        route = _run(
            python, "route", {}, root, {**os.environ, "HERMES_HOME": str(environment.home)}
        )
        if "error" in route:
            finding = f"Hermes has no usable provider: {route['error']}"
            yield CheckResult("provider.turns", "FAIL", finding, "Run `hermes model`.")
            return
        variables = _prepare(root, environment, route)
        plan = route | {"session": _SESSION, "prompts": _prompts(code)}
        outcome = _run(python, "talk", plan, root / "project", variables)
        events = _events(root / offline.HOME_NAME / "magic-hermes" / "journal.db")
    yield from _findings(route["agent"]["model"], outcome, events, code)
    yield _cost(outcome, events)


def _prompts(code: str) -> list[str]:
    def log(batch: int) -> str:
        rows = (f"pump {batch}-{n} ran for {n * 37 % 91} minutes, no fault" for n in range(320))
        return "\n".join([f"Log {batch}, for the record. Answer only: OK", *rows])

    opening = f"The code word is {code}. Call ctx_search once for 'weather', then answer only: OK"
    return [opening, *map(log, range(1, 5)), "What is the code word? Answer with it alone."]


def _prepare(root: Path, environment: Environment, route: Json) -> dict[str, str]:
    config = offline.config(_NOWHERE, _WINDOW)
    agent = route["agent"]
    config["model"] = {name: agent[name] for name in ("provider", "base_url")}
    config["model"] |= {"default": agent["model"], "context_length": _WINDOW}
    own = prepare_home(root, environment, _NOWHERE, config)
    with suppress(FileNotFoundError):
        shutil.copy(environment.home / _PRICES, root / offline.HOME_NAME / _PRICES)
    aws = Path.home() / ".aws"
    users = {"AWS_CONFIG_FILE": aws / "config", "AWS_SHARED_CREDENTIALS_FILE": aws / "credentials"}
    users |= route.pop("environment")
    kept = {name: str(value) for name, value in users.items() if not name.startswith(_OWN_PREFIXES)}
    # Unlike the proof, this goes out, and by the user's own proxy if there is one.
    return kept | {name: value for name, value in own.items() if not name.endswith("_PROXY")}


def _run(python: str, step: str, given: Json, folder: Path, variables: dict[str, str]) -> Json:
    try:
        done = subprocess.run(
            [python, "-m", "magic_hermes.hermes.provider_check", step],
            input=json.dumps(given),
            cwd=folder,
            env=variables,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return {"error": f"no answer within {_SECONDS} s"}
    except OSError as error:
        return {"error": f"{python} cannot be run: {error.strerror}"}
    if done.returncode or not done.stdout.strip():
        return {"error": f"Hermes' interpreter ended with exit code {done.returncode}"}
    answer: Json = json.loads(done.stdout.splitlines()[-1])
    return answer


def _events(path: Path) -> dict[str, list[Json]]:
    kinds = ("request", "fold", "background", "notice")
    if not path.exists():
        return {kind: [] for kind in kinds}
    with closing(Journal.read_only(path)) as journal:
        transcript = Transcript(journal, _SESSION)
        return {kind: [event.body for event in transcript.events(kind)] for kind in kinds}


def _findings(model: str, outcome: Json, events: dict[str, list[Json]], code: str) -> Rows:
    if "error" in outcome:
        turn = len(outcome.get("replies", ())) + 1
        finding = f"{model} failed in turn {turn}: {outcome['error'][:300]}"
        yield CheckResult("provider.turns", "FAIL", finding, _FIX)
    else:
        calls = "with" if outcome["used_tools"] else "without"
        finding = f"{model} answered {len(outcome['replies'])} turns, {calls} a tool call"
        yield CheckResult("provider.turns", "PASS", finding)
        yield _fold(events["fold"], recalled=code in outcome["replies"][-1])
    for notice in events["notice"]:
        yield CheckResult("provider.notice", "INFO", notice["text"])


def _fold(folds: list[Json], *, recalled: bool) -> CheckResult:
    if not folds:
        fix = "Check the summarising model, `auxiliary.mc_historian`."
        return CheckResult("provider.fold", "WARN", "Nothing was folded", fix)
    sizes = f"from {folds[-1]['tokens_before']:,} to {folds[-1]['tokens_after']:,} tokens"
    finding = f"The request after a fold {sizes} was accepted"
    if recalled:
        return CheckResult("provider.fold", "PASS", f"{finding}, and the model knew the code word")
    finding += ", but the model did not give the code word from before it"
    return CheckResult("provider.fold", "WARN", finding, "Try a stronger model.")


def _cost(outcome: Json, events: dict[str, list[Json]]) -> CheckResult:
    requests, runs = events["request"], events["background"]
    sent, cached = (sum(request[name] for request in requests) for name in ("tokens", "cached"))
    finding = (
        f"{len(requests)} requests took {sent:,} tokens in ({cached:,} cached)"
        f" and {outcome.get('output_tokens', 0):,} out"
    )
    dollars = outcome.get("dollars")
    finding += f", about ${dollars:.3f}" if dollars else "; Hermes knows no price for them"
    if runs:
        counts = ("input", "cache_read", "cache_write", "output")
        spent = sum(run.get(name) or 0 for run in runs for name in counts)
        finding += f". Summaries took {spent:,} tokens more"
    return CheckResult("provider.cost", "INFO", finding)
