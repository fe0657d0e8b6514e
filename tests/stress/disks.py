"""Full and read-only disks. test_faults.py runs these in a mount namespace of their own."""

import os
import subprocess

import pytest

from seek_rpc.testing import Say, call
from tests.stress.support import attempt, completed_items, contents, drafts, scaled
from tests.world import refused

PAGE = 4096
MOST = 8 * 2**20


@pytest.fixture(autouse=True)
def own_namespace():
    assert os.readlink("/proc/self/ns/mnt") != os.environ["SEEK_STRESS_OUTER_NAMESPACE"]


def mount(folder, options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "seek-test", folder], check=True)


def fill(folder, pages_left):
    status = os.statvfs(folder)
    assert status.f_blocks * status.f_frsize == MOST
    (ballast := folder / "ballast/bytes").parent.mkdir(exist_ok=True)
    ballast.write_bytes(bytes(max(0, status.f_bavail - pages_left) * PAGE))
    return ballast


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize("full", ["home", "project"])
def test_a_disk_that_fills_at_any_point_loses_nothing(world, full, in_git):
    mount(folder := world.folder / full, f"size={MOST},mode=700")
    world.configure()
    (world.commit if in_git else world.write)({".gitignore": "ballast/\n", "a": "mine\n" * 1000})
    pending, failures, lost_unsaid = [], 0, []
    world.endpoint.default = lambda _: Say("So. " * 500, calls=[pending.pop() for _ in pending[:]])
    server = world.server("--mode", "yolo")
    for pages_left in range(scaled(25)):
        session, before = server.new_session(), world.read("a")
        session.turn()
        ballast, text = fill(folder, pages_left), f"{pages_left:04}\n" * 1500
        pending[:] = [call("bash", command=f"touch made{pages_left}"), call("write", path="a", content=text)]
        if attempt(server, "turn/start", session_id=session.id, input="Go"):
            ended = server.wait(
                lambda m, i=session.id: (
                    m.get("method") == "turn/completed"
                    and (m["params"]["session_id"], m["params"]["turn"]) == (i, 2)
                )
            )["params"]
            assert ended["status"] == "completed" or "No space left" in ended["error"]
        for method in ("change/undo", "change/undo", "change/redo", "session/fork", "session/compact"):
            failures += attempt(server, method, session_id=session.id) is None
            assert world.read("a") in (before, text)
        attempt(server, "memory/save", entry={"name": str(pages_left), "tagline": "b", "content": "c"})
        assert session.id in {each["id"] for each in server.call("session/list", query="So")["sessions"]}

        ballast.unlink()
        pending.clear()
        session.turn()
        session.call("session/close")
        session = server.resume(session.id)
        stored = {item["id"] for item in session.history}
        seen = completed_items(server, session.id)
        done = [i for i in seen if i["type"] != "notice" and i.get("status", "completed") == "completed"]
        assert [item for item in done if item["id"] not in stored and item.get("text", True)] == []
        assert "damage" not in session.info
        session.turn()
        attempt(server, "checkpoint/restore", session_id=session.id, turn=2)
        if world.read("a") != before and "can't be undone" not in str(seen):
            lost_unsaid.append(pages_left)
        assert drafts(world.home, world.project) == []
        session.call("session/delete")
    assert failures
    assert lost_unsaid == []


def test_a_read_only_home_can_be_read_and_says_why_it_cannot_be_written(world):
    mount(world.home, f"size={MOST},mode=700")
    world.configure()
    world.script(call("write", path="a", content="1"), "Done.")
    (session := world.session()).turn("Remember this")
    session.server.close()
    mount(world.home, "remount,ro")

    server = world.server()
    assert len(server.call("session/list", query="remember")["sessions"]) == 1
    assert "Remember this" in server.call("session/export", session_id=session.id)["text"]
    assert session.id in world.seek("--list").stdout
    entry = {"name": "a", "tagline": "b", "content": "c"}
    for method in ("session/new", "session/resume", "session/fork", "change/undo", "memory/save"):
        with refused("io_error", "Read-only file system"):
            server.call(method, session_id=session.id, entry=entry)
    assert contents(world.project) == {"a": b"1"}

    world.script(call("write", path="a", content="2"), "Done.")
    (unsaved := server.new_session(save=False)).turn()
    unsaved.call("change/undo")
    assert contents(world.project) == {"a": b"1"}
