import codecs

import pytest

from .support import COMPATIBILITY, FILES, NPM_LOCK, NPM_MANIFEST, upstream_release

NOT_STABLE_CORE = [
    upstream_release("dashboard-v9.0.0"),
    upstream_release("v8.0.0", draft=True),
    upstream_release("v7.0.0", prerelease=True),
    upstream_release("v6.0.0-beta.1"),
    upstream_release("5.0.0"),
]


class TestNextUpstream:
    def test_jumps_to_the_numerically_newest_on_any_page(self, world):
        first_page = [upstream_release(f"v0.39.{patch}") for patch in range(100)]
        later = [upstream_release(tag) for tag in ("v0.100.9", "v0.100.10", "v0.99.0")]
        world.github.set(upstream=[*NOT_STABLE_CORE, *first_page, *later])
        assert world.run("next-upstream") == "v0.100.10\n"

    def test_prints_nothing_when_the_pin_is_current(self, world):
        assert world.run("next-upstream") == ""
        older = [upstream_release("v0.38.1"), upstream_release("v0.9.0")]
        world.github.set(upstream=[*NOT_STABLE_CORE, *older])
        assert world.run("next-upstream") == ""

    def test_an_outage_is_not_taken_for_no_news(self, world):
        world.github.set(faults={"api": "after"})
        assert "HTTP 502" in world.refusal("next-upstream")


class TestSyncUpstream:
    def test_waits_for_npm_then_changes_only_the_pin(self, world):
        world.upstream_publishes("0.38.2")
        world.npm.set(views_until_visible=1)
        saved = codecs.BOM_UTF8 + FILES[NPM_MANIFEST].replace("\n", "\r\n").encode()
        (world.root / NPM_MANIFEST).write_bytes(saved)

        world.run("sync-upstream")

        assert world.read(COMPATIBILITY) == FILES[COMPATIBILITY].replace("0.38.1", "0.38.2")
        assert (world.root / NPM_MANIFEST).read_bytes() == saved.replace(b"0.38.1", b"0.38.2")
        assert "written-by-npm" in world.read(NPM_LOCK)
        assert world.run("sync-upstream") == "Magic Context is already pinned at 0.38.2.\n"

    def test_the_wait_is_bounded(self, world):
        error = world.refusal("sync-upstream", "v0.38.2", "--wait", "1")
        assert "pi-magic-context@0.38.2 is not on npm after 1 s" in error
        assert "E404" in error

    def test_a_failure_of_npm_restores_the_files(self, world):
        world.upstream_publishes("0.38.2")
        world.npm.set(install_fails=True)
        assert "ECONNRESET" in world.refusal("sync-upstream")

    def test_mends_a_sync_that_was_cut_short(self, world):
        world.upstream_publishes("0.38.2")
        world.edit(COMPATIBILITY, "0.38.1", "0.38.2")
        world.run("sync-upstream")
        assert "Magic Context 0.38.2" in world.run("check")

    def test_a_series_jump_needs_its_flag(self, world):
        world.upstream_publishes("0.39.0")
        assert "--allow-series-jump" in world.refusal("sync-upstream")
        assert "--allow-series-jump" in world.refusal("sync-upstream", "0.39.0")
        world.run("sync-upstream", "0.39.0", "--allow-series-jump")
        assert '"accepted_series": ["0.33", "0.38", "0.39"]' in world.read(COMPATIBILITY)

    def test_never_goes_backwards(self, world):
        assert "goes backwards" in world.refusal("sync-upstream", "0.33.0", "--allow-series-jump")

    def test_a_dry_run_changes_nothing(self, world):
        before = world.snapshot()
        listed = world.run("sync-upstream", "0.38.2", "--dry-run")
        assert "Would move the pin from 0.38.1 to 0.38.2" in listed
        assert world.snapshot() == before


class TestRouteUpstream:
    def test_by_what_upstream_has_released(self, world):
        assert world.run("route-upstream") == "route=none\ntag=v0.38.1\n"
        world.upstream_publishes("0.38.2")
        assert world.run("route-upstream") == "route=patch\ntag=v0.38.2\n"
        world.upstream_publishes("0.39.0")
        assert world.run("route-upstream") == "route=adopt\ntag=v0.39.0\n"

    def test_another_series_is_adopted_even_if_it_is_accepted(self, world):
        world.edit(COMPATIBILITY, '"0.38"]', '"0.38", "0.39"]')
        world.upstream_publishes("0.39.1")
        assert world.run("route-upstream") == "route=adopt\ntag=v0.39.1\n"

    def test_a_requested_patch_is_taken_despite_a_newer_series(self, world, monkeypatch):
        world.upstream_publishes("0.38.2")
        world.upstream_publishes("0.39.0")
        monkeypatch.setenv("MAGIC_HERMES_UPSTREAM_TAG", "v0.38.2")
        assert world.run("route-upstream") == "route=patch\ntag=v0.38.2\n"

    def test_a_requested_jump_needs_allowing_and_is_still_only_proposed(self, world, monkeypatch):
        world.upstream_publishes("0.39.0")
        monkeypatch.setenv("MAGIC_HERMES_UPSTREAM_TAG", "v0.39.0")
        monkeypatch.setenv("MAGIC_HERMES_ALLOW_SERIES_JUMP", "false")
        assert "allow_series_jump" in world.refusal("route-upstream")
        monkeypatch.setenv("MAGIC_HERMES_ALLOW_SERIES_JUMP", "true")
        assert world.run("route-upstream") == "route=adopt\ntag=v0.39.0\n"

    @pytest.mark.parametrize(
        ("tag", "complaint"),
        [
            ("v0.38.2\nroute=patch", "must have the form X.Y.Z"),
            ("$(date)", "must have the form X.Y.Z"),
            ("dashboard-v9.0.0", "must have the form X.Y.Z"),
            ("v7.0.0", "is not a stable release"),
            ("v0.38.0", "goes backwards"),
        ],
    )
    def test_a_bad_payload_is_refused(self, world, monkeypatch, tag, complaint):
        world.github.set(upstream=NOT_STABLE_CORE)
        monkeypatch.setenv("MAGIC_HERMES_UPSTREAM_TAG", tag)
        monkeypatch.setenv("MAGIC_HERMES_ALLOW_SERIES_JUMP", "true")
        assert complaint in world.refusal("route-upstream")
