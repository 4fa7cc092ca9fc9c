from magic_hermes.magic_context.auto_search import current_part

MEMORIES = ["The upload limit is 50 MB.", "暂存环境的端口是6543，不要再用旧的端口。"]


def hint(*fragments):
    lines = "".join(f"- {fragment}\n" for fragment in fragments)
    return f"<ctx-search-hint>\nRelated:\n{lines}Search for more.\n</ctx-search-hint>"


def test_fragments_of_memories_and_commits_stay():
    kept = ("Upload limit 50 MB.", "暂存环境的端口是6543，不要…", "commit 1a2b3c4 today: Raise it")
    assert current_part(hint("Upload limit 10 MB.", *kept), MEMORIES) == hint(*kept)


def test_a_hint_of_old_messages_alone_goes():
    assert current_part(hint("Upload limit 10 MB.", "暂存环境的端口是5433…"), MEMORIES) == ""
