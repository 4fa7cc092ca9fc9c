from magic_hermes_governor.journal.audience import ORIGIN
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.search.search import Search, search
from magic_hermes_governor.transcript.transcript import Transcript
from testbed.viewers import viewing


def hold(journal, *said, session="chat", scope="here", owner="", origin="terminal"):
    """Plain strings take turns between the user and the assistant."""
    messages = [
        {"role": ("user", "assistant")[at % 2], "content": each} if isinstance(each, str) else each
        for at, each in enumerate(said)
    ]
    transcript = Transcript(journal, session, scope=scope, owner=owner)
    transcript.set_state(ORIGIN, origin)
    transcript.record([from_chat(message) for message in messages])
    transcript.flush()
    return viewing(journal, scope, session, owner)


def tool_use(output, tool="read_file", call_id="c1"):
    call = {"id": call_id, "function": {"name": tool, "arguments": "{}"}}
    return (
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": output},
    )


def small_talk(count):
    return [f"The build of the service went fine, number {n}." for n in range(count)]


def find(messages, query, *, unasked=False, **options):
    if unasked:
        return Search(messages, query, unasked=True, **options).hits(10)
    return search(messages, query, **options)


def ordinals(messages, query, **options):
    return [hit.ordinal for hit in find(messages, query, **options)]
