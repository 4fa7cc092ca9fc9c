"""`doctor --prove`, and doctor as Hermes itself runs it."""

import json


def rows(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return {check["id"]: check for check in json.loads(done.stdout)["checks"]}


def test_the_proof_runs_on_the_homes_backend_and_leaves_the_home_alone(either):
    before = sorted(either.root.rglob("*"))
    found = rows(either.magic_hermes("doctor", "--prove", "--json"))
    assert [found[f"prove.{id}"]["status"] for id in ("turn", "tools", "memory")] == ["PASS"] * 3
    on_upstream = "MAGIC_CONTEXT_PACKAGE_ROOT" in either.environment
    assert ("Magic Context" if on_upstream else "embedded") in found["prove.turn"]["message"]
    assert sorted(either.root.rglob("*")) == before
    assert either.provider.requests == []


def test_inside_hermes_it_examines_the_profile_that_hermes_chose(embedded):
    (embedded.hermes / "profiles/work").mkdir(parents=True)
    (embedded.hermes / "active_profile").write_text("work")
    found = rows(embedded.run_hermes("-p", "default", "magic", "doctor", "--json"))
    assert found["hermes.engine"]["status"] == "PASS"
    assert str(embedded.hermes / "config.yaml") in found["config.wiring"]["message"]
