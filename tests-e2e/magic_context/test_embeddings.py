"""Upstream's vectors and its index of commits, reached through Hermes."""

import struct

import pytest

from testbed import summariser
from testbed.hermes import Hermes

from ..support import ask_tool, work
from .dreaming import commit, eventually, remember

pytestmark = pytest.mark.upstream

# A text's vector says which of these it is about, so a search can succeed with no word in common.
TOPICS = (("invoice", "billing"), ("kettle", "boiling"), ("rocket", "liftoff"))


def vector(text, model):
    about = [float(any(word in text.lower() for word in words)) for words in TOPICS]
    return [*about, float(not any(about)), *[0.0] * (4 if model == "wide" else 0)]


def embed(body):
    texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
    rows = [{"index": n, "embedding": vector(text, body["model"])} for n, text in enumerate(texts)]
    return {"data": rows, "model": body["model"]}


def use_model(home, model, **settings):
    home.provider.routes["/embeddings"] = embed
    endpoint = {"provider": "openai-compatible", "endpoint": f"{home.provider.url}/v1"}
    home.configure_upstream({"embedding": {**endpoint, "model": model}, "dreamer": {}, **settings})


def stored(home, table, column):
    blobs = home.query(home.store, f"SELECT {column} FROM {table}")
    return [list(struct.unpack(f"{len(blob) // 4}f", blob)) for (blob,) in blobs]


def test_memories_and_compartments_get_vectors_also_after_a_change_of_model(magic):
    def has_vectors_of(model):
        memories = stored(magic, "memory_embeddings", "embedding")
        chunks = stored(magic, "compartment_chunk_embeddings", "vector")
        return vector("invoice", model) in memories and vector("kettle", model) in chunks

    def check_search():
        found = ask_tool(hermes, "ctx_search", query="billing", sources=["memory"])
        assert "Invoices go out" in found
        assert "Rockets" not in found
        assert "Old errands" in ask_tool(hermes, "ctx_search", query="boiling")

    magic.provider.auxiliary = lambda request: summariser.compartment(
        *summariser.chunk_of(request), "Old errands"
    )
    use_model(magic, "narrow")
    with Hermes(magic, "cli") as hermes:
        work(hermes, 4, label="Descale the kettle")
        hermes.say("/ctx-wrapup 2")
        remember(hermes, "Invoices go out on Fridays.", "Rockets are painted white.")
        eventually(lambda: has_vectors_of("narrow"))
        check_search()

        use_model(magic, "wide")
        hermes.restart()
        hermes.say("Hello again.")
        hermes.say("/ctx-embed start")
        eventually(lambda: has_vectors_of("wide"))
        check_search()


def test_commits_are_indexed_and_found_by_words_and_by_meaning(magic):
    commit(magic, "Delay the rocket countdown")
    use_model(magic, "narrow", memory={"git_commit_indexing": {"enabled": True}})
    with Hermes(magic) as hermes:
        hermes.say("Hello.")
        eventually(lambda: stored(magic, "git_commit_embeddings", "embedding"))
        for query in ("countdown", "liftoff"):
            found = ask_tool(hermes, "ctx_search", query=query, sources=["git_commit"])
            assert "Delay the rocket countdown" in found
