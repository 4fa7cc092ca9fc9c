import os
import subprocess

import pytest

from magic_hermes.magic_context.agents.file_tools import MAX_RESULT_CHARS, Project, file_tools
from magic_hermes_governor.errors import ToolError

EVERYTHING = ("read", "ls", "find", "grep", "write", "edit", "bash")


@pytest.fixture
def outside(tmp_path):
    """Its name starts with the project's."""
    folder = tmp_path / "project-other"
    folder.mkdir()
    (folder / "notes.txt").write_text("needle outside\n")
    return folder


@pytest.fixture
def root(tmp_path, outside):
    root = tmp_path / "project"
    (root / "src" / "deep").mkdir(parents=True)
    (root / "src" / "app.py").write_text("first\nneedle inside\nlast\n")
    (root / "src" / "deep" / "view.ts").write_text("NEEDLE (deep)\n")
    (root / "linked-file.txt").symlink_to(outside / "notes.txt")
    (root / "linked-folder").symlink_to(outside)
    (root / "loop").symlink_to("loop")
    return root


@pytest.fixture
def call(root):
    tools = {tool.name: tool for tool in file_tools(Project(root, [root / "hermes"]), EVERYTHING)}
    return lambda name, **arguments: tools[name].run(arguments)


def test_only_named_tools_are_offered_and_never_a_shell(root):
    assert [tool.name for tool in file_tools(Project(root), ["grep", "bash"])] == ["grep"]


@pytest.mark.parametrize("tool", ["read", "ls", "find", "grep"])
@pytest.mark.parametrize(
    "path",
    [
        "..",
        "../project-other/notes.txt",
        "src/../../project-other",
        "{outside}/notes.txt",
        "linked-file.txt",
        "linked-folder",
        "linked-folder/notes.txt",
        "linked-folder/..",
        "missing/../linked-file.txt",
        "loop/../linked-file.txt",
        "src\0",
    ],
)
def test_nothing_outside_the_project_is_read(call, outside, tool, path):
    with pytest.raises(ToolError, match=r"outside the project|not a usable path"):
        call(tool, path=path.format(outside=outside), pattern="needle")


@pytest.mark.parametrize("is_repository", [False, True])
def test_searches_skip_links_out_credentials_and_dependencies(call, root, is_repository):
    for name in (".env", "src/.env.local", "hermes/auth.json", "node_modules/x.js"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("needle\n")
    os.mkfifo(root / "pipe")
    if is_repository:
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        (root / ".git" / "info").mkdir(exist_ok=True)
        (root / ".git" / "info" / "exclude").write_text("node_modules\n")
    assert call("grep", pattern="needle") == "src/app.py:2: needle inside"
    assert call("find", pattern="*") == "src/app.py\nsrc/deep/view.ts"


@pytest.mark.parametrize("path", [".env", ".git/config", "hermes/auth.json", "alias"])
def test_credentials_are_refused(call, root, path):
    (root / "alias").symlink_to(".env")
    with pytest.raises(ToolError, match="may hold credentials"):
        call("read", path=path)


def test_what_is_inside_is_read_by_any_of_its_names(call, root):
    (root / "shortcut").symlink_to("src/app.py")
    (root / ".env.example").write_text("first\n")
    for path in ("shortcut", "src/deep/../app.py", str(root / "src" / "app.py"), ".env.example"):
        assert call("read", path=path).startswith("first")
    assert call("ls", path="src") == "app.py\ndeep/"


def test_a_project_inside_a_private_folder_is_still_readable(root):
    assert Project(root, [root.parent]).readable("src") == root / "src"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_searched_and_edited_however_it_was_saved(call, root, encoding, newline):
    path = root / "ARCHITECTURE.md"
    path.write_text("café\nold\n", encoding, newline=newline)
    path.chmod(0o640)
    assert call("read", path=path.name) == "café\nold"
    assert call("grep", pattern="^café$") == "ARCHITECTURE.md:1: café"
    call("edit", path=path.name, oldText="é\nold", newText="é\n  new")
    assert path.read_bytes() == f"café{newline}  new{newline}".encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_file_that_is_not_utf8_is_never_rewritten(call, root, encoding):
    path = root / "ARCHITECTURE.md"
    path.write_text("café\nold\n", encoding)
    with pytest.raises(ToolError, match="not UTF-8"):
        call("edit", path=path.name, oldText="old", newText="new")
    with pytest.raises(ToolError, match="not UTF-8"):
        call("write", path=path.name, content="new")
    assert path.read_text(encoding) == "café\nold\n"


def test_a_long_file_is_read_in_pages_that_lose_nothing(call, root):
    lines = [f"line {n} {'x' * 80}" for n in range(1_000)]
    (root / "long.txt").write_text("\n".join(lines))
    seen, offset = [], "1"
    while offset:
        page, _, footer = call("read", path="long.txt", offset=offset).partition("\n\n[")
        assert len(page) <= MAX_RESULT_CHARS
        seen, offset = seen + page.split("\n"), footer.partition("offset=")[2].rstrip("]")
    assert seen == lines


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("find", {"pattern": "**/*.{py,ts}"}, "src/app.py\nsrc/deep/view.ts"),
        ("find", {"pattern": "src/**/app.py"}, "src/app.py"),
        ("find", {"pattern": "deep/*", "path": "src"}, "src/deep/view.ts"),
        ("find", {"pattern": "*", "limit": 1}, "src/app.py\n[there are more]"),
        ("grep", {"pattern": "(deep)", "literal": True}, "src/deep/view.ts:1: NEEDLE (deep)"),
        ("grep", {"pattern": "needle", "glob": "*.ts"}, "Nothing found."),
        ("grep", {"pattern": "e \\(", "ignoreCase": True}, "src/deep/view.ts:1: NEEDLE (deep)"),
        (
            "grep",
            {"pattern": "first", "path": "src/app.py", "context": 1},
            "src/app.py:1: first\nsrc/app.py:2: needle inside",
        ),
    ],
)
def test_search_options(call, tool, arguments, expected):
    assert call(tool, **arguments) == expected


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("read", {}, "path is required"),
        ("read", {"path": "absent"}, "absent: No such file"),
        ("read", {"path": "src"}, "not a file"),
        ("read", {"path": "pipe"}, "not a file"),
        ("read", {"path": "image"}, "not UTF-8 text"),
        ("read", {"path": "src/app.py", "offset": 9}, "only 3 lines"),
        ("find", {"pattern": "*", "path": "absent"}, "No such file"),
        ("grep", {"pattern": "("}, "not a regular expression"),
        ("write", {"path": "STRUCTURE.md", "content": " "}, "content is empty"),
        ("write", {"path": "STRUCTURE.md", "content": "\ud800"}, "can't encode"),
        ("edit", {"path": "STRUCTURE.md", "oldText": "same", "newText": ""}, "occurs 2 times"),
        ("edit", {"path": "STRUCTURE.md", "oldText": "same s"}, "newText must be a string"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, root, tool, arguments, complaint):
    os.mkfifo(root / "pipe")
    (root / "image").write_bytes(b"\x89PNG\0\0")
    (root / "STRUCTURE.md").write_text("same same")
    before = sorted(root.iterdir())
    with pytest.raises(ToolError, match=complaint):
        call(tool, **arguments)
    assert ((root / "STRUCTURE.md").read_text(), sorted(root.iterdir())) == ("same same", before)


def test_a_runaway_pattern_is_stopped(call, root, monkeypatch):
    monkeypatch.setattr("magic_hermes.magic_context.agents.file_tools.GREP_SECONDS", 0.3)
    (root / "long.txt").write_text("a" * 80 + "!")
    with pytest.raises(ToolError, match="did not finish"):
        call("grep", pattern="(a+)+$")


@pytest.mark.parametrize(
    "path", ["README.md", "src/ARCHITECTURE.md", "../STRUCTURE.md", "linked-folder/STRUCTURE.md"]
)
def test_only_the_two_documents_are_written(call, root, path):
    with pytest.raises(ToolError):
        call("write", path=path, content="text")
    assert not (root / path).exists()


@pytest.mark.parametrize("target", ["src/app.py", "../project-other/notes.txt", "not-yet.md"])
def test_a_document_that_is_a_link_is_not_written_through(call, root, target):
    (root / "ARCHITECTURE.md").symlink_to(target)
    with pytest.raises(ToolError):
        call("write", path="ARCHITECTURE.md", content="overwritten")
    assert not (root / target).exists() or "needle" in (root / target).read_text()


def test_a_hard_links_other_name_keeps_its_content(call, root):
    (root / "STRUCTURE.md").hardlink_to(root / "src" / "app.py")
    call("write", path="STRUCTURE.md", content="new")
    assert (root / "STRUCTURE.md").read_text() == "new"
    assert "needle" in (root / "src" / "app.py").read_text()
