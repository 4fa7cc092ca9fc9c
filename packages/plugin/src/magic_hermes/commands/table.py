"""The names of all commands. Listing them loads none, so that Hermes and `--help` start fast."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple


class Listing(NamedTuple):
    shell: str
    """Its name after `magic-hermes`. Empty if only a chat has it."""
    chat: str
    """Its name after the slash. Empty if only the shell has it."""
    target: str
    """`module:name` of a `CommandSpec`, of `Actions`, or of a function that fills its own parser.

    Empty for /ctx-help, and for a slash command that the backend answers.
    """
    summary: str
    hint: str = ""
    """The arguments that a chat's menu shows."""

    def load(self) -> Any:
        module, _, name = self.target.partition(":")
        return getattr(import_module(module, "magic_hermes"), name)


GROUPS = {
    "Every day": (
        Listing(
            "search",
            "ctx-search",
            ".commands.search:SEARCH",
            "Search memories and conversations",
            "<words>",
        ),
        Listing(
            "show",
            "ctx-show",
            ".commands.show:SHOW",
            "Read a conversation, or the exchange around a ref",
            "[session|ref]",
        ),
        Listing(
            "remember",
            "remember",
            ".commands.memory:REMEMBER",
            "Save a memory; with --me, about you",
            "[--me] [--pin] [--until DATE] <text>",
        ),
        Listing(
            "recap",
            "ctx-recap",
            ".commands.recap:RECAP",
            "Show what happened, by day and project",
            "[--since 7d] [--all] [--about NAME]",
        ),
        Listing(
            "",
            "ctx-continue",
            ".commands.recap:CONTINUE",
            "Go on from the latest work in this project",
            "[session|--from AGENT]",
        ),
        Listing("status", "", ".commands.status:STATUS", "Show how a conversation stands"),
        Listing("", "ctx-status", "", "Show how full the context is, and what was folded"),
        Listing("", "ctx-help", "", "List these commands"),
    ),
    "Manage what is remembered": (
        Listing(
            "memories",
            "ctx-memories",
            ".commands.memory:MEMORIES",
            "List the memories",
            "[--forgotten|--history ID|--changes|--undo ID]",
        ),
        Listing("forget", "ctx-forget", ".commands.memory:FORGET", "Withdraw a memory", "<number>"),
        Listing(
            "learn",
            "ctx-learn",
            ".commands.lessons:LEARN",
            "Have a model propose lessons",
            "[--max-tokens N]",
        ),
        Listing(
            "review",
            "ctx-review",
            ".commands.lessons:REVIEW",
            "List proposed lessons, or decide on them",
            "[accept|edit|reject N]",
        ),
        Listing(
            "sync",
            "ctx-sync",
            ".commands.sync:SYNC",
            "Share memories with other machines through a folder",
            "[FOLDER] [--me] [--accept]",
        ),
        Listing(
            "scope", "", ".commands.scopes:SCOPE", "Show or choose whose memory this folder uses"
        ),
        Listing(
            "",
            "ctx-project",
            ".commands.scopes:PROJECT",
            "Work in one of your projects here",
            "[name|off]",
        ),
    ),
    "Look back and pass on": (
        Listing("sessions", "", ".commands.status:SESSIONS", "List the conversations"),
        Listing("expand", "", ".commands.search:EXPAND", "Print all that a ref names"),
        Listing(
            "handoff",
            "ctx-handoff",
            ".commands.recap:HANDOFF",
            "Write a brief to go on from",
            "[goal]",
        ),
        Listing(
            "checkpoint",
            "ctx-checkpoint",
            ".commands.recap:CHECKPOINT",
            "Have the model write down how the work stands",
        ),
        Listing("report", "", ".cli.report:REPORT", "Draw a conversation as an HTML page"),
        Listing("mcp", "", ".cli.mcp:MCP", "Serve this folder's memory to other agents"),
        Listing("import", "", ".cli.transfer:IMPORT", "Bring earlier history in"),
        Listing("export", "", ".cli.transfer:EXPORT", "Write history as JSON Lines"),
    ),
    "Keep things private": (
        Listing(
            "", "ctx-private", ".commands.private:PRIVATE", "Store no more of this conversation"
        ),
        Listing(
            "erase",
            "ctx-erase",
            ".commands.erase:ERASE",
            "Erase a text or a message from every copy",
            "<text|ref>",
        ),
        Listing("prune", "", ".commands.prune:PRUNE", "Erase conversations, free the space"),
    ),
    "Set up and check": (
        Listing("install", "", ".cli.install:configure_install", "Set magic-hermes up in Hermes"),
        Listing(
            "doctor", "", ".cli.doctor:configure_doctor", "Check the set-up, and name each fix"
        ),
        Listing(
            "uninstall",
            "",
            ".cli.install:configure_uninstall",
            "Take magic-hermes out of Hermes, and keep all data",
        ),
    ),
    "Steer the context": (
        Listing(
            "", "ctx-why", ".commands.status:WHY", "Show what the last request was given, and why"
        ),
        Listing("receipts", "", ".commands.status:RECEIPTS", "List a conversation's folds"),
        Listing("", "ctx-flush", "", "Apply waiting reductions with the next request"),
        Listing("", "ctx-wrapup", "", "Summarise all but the latest messages now (Magic Context)"),
        Listing("", "ctx-recomp", "", "Rebuild the summaries from the raw history (Magic Context)"),
        Listing("dream", "", ".cli.dream:DREAM", "Run Magic Context's Dreamer for this project"),
        Listing("", "ctx-dream", "", "Run the Dreamer, or one of its tasks, now (Magic Context)"),
        Listing("replay", "", ".cli.replay:REPLAY", "Compare engines on your own history"),
    ),
    "For operators": (
        Listing("index", "", ".cli.maintenance:INDEX", "Make search's vectors now"),
        Listing("repair", "", ".cli.maintenance:REPAIR", "Mend a damaged journal"),
        Listing(
            "certify",
            "",
            "magic_hermes_bridge:configure_certify",
            "Test a copy of Magic Context, and accept it",
        ),
        Listing(
            "db",
            "",
            "magic_hermes_store.cli:configure_db",
            "Inspect, migrate and back up the shared store",
        ),
        Listing(
            "guard",
            "",
            "magic_hermes_store.cli:configure_guard",
            "Manage the historian classification guard",
        ),
        Listing(
            "provenance",
            "",
            "magic_hermes_provenance.cli:configure",
            "Check or repair a checkout's origin",
        ),
    ),
}
"""By what a person is trying to do, with the everyday commands first."""

ENTRIES = [entry for group in GROUPS.values() for entry in group]
IN_SHELL = {entry.shell: entry for entry in ENTRIES if entry.shell}
IN_CHAT = {entry.chat: entry for entry in ENTRIES if entry.chat}


def shell_help() -> str:
    width = max(map(len, IN_SHELL))
    groups = {
        title: [f"  {each.shell:<{width}}  {each.summary}" for each in group if each.shell]
        for title, group in GROUPS.items()
    }
    return _help(groups, "`magic-hermes COMMAND --help` lists a command's options.")


def chat_help(others: Sequence[Listing]) -> str:
    """List the slash commands. `others` are those that only the installed Magic Context has."""
    groups = {
        title: [f"{f'/{e.chat} {e.hint}'.strip()}: {e.summary}" for e in group if e.chat]
        for title, group in {**GROUPS, "More from Magic Context": others}.items()
    }
    return _help(groups, "For a command's options, add --help, as in /ctx-search --help.")


def _help(groups: Mapping[str, Sequence[str]], closing: str) -> str:
    blocks = ["\n".join([f"{title}:", *lines]) for title, lines in groups.items() if lines]
    return "\n\n".join([*blocks, closing])
