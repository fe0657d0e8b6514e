"""What shows only through the real server."""

import json

from seek_rpc.testing import call
from tests.world import refused


def test_a_write_after_an_undo_is_not_stale(world):
    world.write({"a": "old"})
    world.script(call("write", path="a", content="one"), "Done.")
    session = world.session()
    session.turn()
    session.call("change/undo")
    world.script(call("write", path="a", content="two"), "Done.")
    session.turn()

    assert world.read("a") == "two"


def test_a_review_names_files_as_git_does_and_says_why_it_cannot_start(world):
    world.git("init", "-q")
    session = world.session()
    with refused("nothing_to_do", "no commit yet"):
        session.command("/review")
    world.commit({"a.py": "old\n"})
    world.git("switch", "-qc", "feature")
    world.commit({"a.py": "new\n"})
    with refused("not_found", "no ref named"):
        session.command("/review main..feature")
    finding = {"line": 1, "severity": "low", "category": "bug", "title": "Off", "detail": "By one"}
    findings = [finding | {"file": file} for file in ("./a.py", str(world.project / "a.py"))]
    world.script(json.dumps({"findings": findings, "summary": "Two"}))
    session.command("/review main...HEAD")

    assert [each["file"] for each in session.finish()["output"]["findings"]] == ["a.py", "a.py"]

    world.git("switch", "-q", "--orphan", "apart")
    world.commit({"b.py": ""})
    with refused("not_found", "share no commit"):
        session.command("/review main")


def test_a_secret_named_by_a_wildcard_or_in_a_jobs_line_is_not_logged(world):
    world.write({".env": "hush"})
    job = call("bash", command="echo more-hush >> .env", background=True)
    world.script(call("bash", command="cat .en?"), job, call("job", action="list"), "Done.")
    world.session("--yolo").turn()

    assert all("hush" in result for result in world.results[::2])
    assert b"hush" not in world.stored("sessions")
