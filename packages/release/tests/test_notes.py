import pytest
from packaging.version import Version

from magic_hermes_release.notes import changes_in

SECTION = "### Upgrading\n\n```sh\n## not a heading\n```\n\n- See {braces}."


@pytest.mark.parametrize("heading", ["0.4.0", "v0.4.0", "[0.4.0] - 2026-12-29", "0.4.0 (December)"])
@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_section_of_the_version_is_taken_whole(tmp_path, heading, saved):
    text = f"# Changelog\n\n## 0.4.01\n\nNo.\n\n## {heading}\n\n{SECTION}\n\n## 0.3.20\n\nNo.\n"
    (tmp_path / "CHANGELOG.md").write_text(text, encoding=saved[0], newline=saved[1])
    assert changes_in(tmp_path, Version("0.4.0")) == SECTION


def test_a_new_series_without_notes_is_refused_before_anything_changes(world):
    assert "CHANGELOG.md says nothing under `## 0.3.0`" in world.refusal("publish", "0.3.0")
    assert world.gate_log() == []


def test_a_sync_is_published_from_a_checkout_that_has_published_before(world):
    world.edit("CHANGELOG.md", "News 1.", "See [this](README.md).")
    world.land("Write the notes")
    world.run("publish", "0.1.0")
    world.upstream_publishes("0.38.2")
    world.run("sync-upstream")
    world.run("publish", "--next-patch")
    first, second = (release["body"] for release in world.github["releases"])
    assert "[this](https://github.com/codeo1io/magic-hermes/blob/v0.1.0/README.md)" in first
    assert second.startswith("A maintenance release.\n\nTested with Magic Context 0.38.2")
