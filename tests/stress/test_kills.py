"""SIGKILL at random moments. Each server checks what the last left, does a turn, and is killed at work."""

import itertools
import json
import random
import re
import threading
import time
from contextlib import suppress

import pytest

from seek_rpc.testing import Say, call
from seek_rpc.testing.host import RpcError
from tests.stress.support import LONG, completed_items, contents, drafts, scaled

pytestmark = LONG

WORK = ("edits", "commands", "compaction", "fork", "undo", "restore", "rewind")
KILLS_A_SESSION = 10
LINES = 2000


def text(version):
    return f"{version:07}\n" * LINES


class Victim:
    """One session and its project, through many lives of the server."""

    def __init__(self, world):
        self.world, self.versions = world, itertools.count(1)
        self.session = None
        self.seen, self.forks = [], []
        self.reverting = None  # The turn that was being taken back and redone, and the files around it.
        world.endpoint.default = self.answer
        self.calls = []

    def answer(self, request):
        calls, self.calls = self.calls, []
        return Say("Said so.", "Thought so.", calls)

    def turn(self, *calls):
        self.calls = calls
        return self.session.turn()["turn"]

    def edit(self, path):
        return call("write", path=path, content=text(next(self.versions)))

    def command(self):
        """Its own writes are whole, so a half-written file is seek's doing."""
        # A leftover from a killed turn would count as a file that was moved in.
        fill = f"rm -f ../next; yes {next(self.versions):07} | head -n {LINES} > ../next"
        return call("bash", command=f"mkdir -p d; for n in 1 2 3; do {fill}; mv ../next d/$n; done")

    def revive(self):
        server = self.world.server("--mode", "yolo")
        if self.session:
            self.session = server.resume(self.session.id, limit=10**6)
            self.check()
        else:
            self.session = server.new_session()

    def check(self):
        session, files = self.session, contents(self.world.project)
        assert "damage" not in session.info
        for name, data in files.items():
            assert data.decode() == text(int(data[:7])), f"{name} is half written"
        changes = session.call("change/list")["changes"]
        if self.reverting:
            turn, scope, before, after = self.reverting
            undone = {change["undone"] for change in changes if change["turn"] == turn}
            assert (undone, files) in (({"all"}, before), ({"none"}, after))
            if scope == "both" and files == before:
                assert not [i for i in session.history if i["turn"] == turn and i["type"] != "notice"]
                self.seen = [item for item in self.seen if item["turn"] != turn]
            if scope == "both":  # A redo takes the notice of its rewind out of the conversation.
                self.seen = [item for item in self.seen if (item["turn"], item["type"]) != (turn, "notice")]
        history = {item["id"]: item for item in session.history}
        assert [item for item in self.seen if history.get(item["id"]) != item] == []
        written = [i for i in self.seen if i["type"] == "file_change" and i["status"] == "completed"]
        assert {item["id"] for item in written} <= {change.get("item_id") for change in changes}
        if written and not self.reverting:
            (patch,) = written[-1]["changes"]
            assert int(files[patch["path"]][:7]) >= int(re.findall(r"\+(\d{7})\n", patch["diff"])[-1])
        listed = session.server.call("session/list")["sessions"]
        assert {session.id, *self.forks} <= {each["id"] for each in listed if "damage" not in each}

    def work_until_killed(self, kind, rng):
        session, before, started = self.session, contents(self.world.project), time.monotonic()
        turn = self.turn(self.edit("a"), self.command())
        assert [item["status"] for item in session.items() if "status" in item] == ["completed"] * 2
        scope = "both" if kind == "rewind" else "files"
        self.reverting = None
        if kind in ("undo", "restore", "rewind"):
            self.reverting = (turn, scope, before, contents(self.world.project))
        # The turn's length stands for the machine's speed. The work repeats, so a kill always lands in it.
        delay = rng.random() * (time.monotonic() - started) * 0.4
        (killer := threading.Timer(delay, session.server.process.kill)).start()
        with suppress(EOFError, BrokenPipeError, json.JSONDecodeError):
            while True:
                self.work(kind, turn, scope)
        killer.join()
        session.server.close()
        self.seen += completed_items(session.server, session.id)

    def work(self, kind, turn, scope):
        session = self.session
        match kind:
            case "edits":
                self.turn(*map(self.edit, ("a", "b", "e/f/g", "a")))
            case "commands":
                self.turn(
                    call("bash", command="setsid sleep 600 & sleep 600", background=True), self.command()
                )
                for job in session.call("job/list")["jobs"]:
                    session.server.call("job/stop", job_id=job["id"])
            case "compaction":
                with suppress(RpcError):  # There may be nothing to compact yet.
                    session.call("session/compact")
                self.turn()
            case "fork":
                self.forks.append(session.call("session/fork")["session"]["id"])
            case "undo":
                session.call("change/undo", turn=turn)
                session.call("change/redo")
            case _:
                session.call("checkpoint/restore", turn=turn, scope=scope)
                session.call("change/redo")


def test_a_kill_in_the_middle_of_a_write_leaves_no_draft(world):
    """Too brief a moment for the random kills, unless the file is large."""
    world.write({"big": "first\n" + "line\n" * 8_000_000})
    world.script(call("edit", path="big", old_string="first", new_string="second"))
    (session := world.session()).start()
    deadline = time.monotonic() + 60
    while not drafts(world.project):
        assert time.monotonic() < deadline
    session.server.kill()
    world.server().resume(session.id).call("change/list")
    assert drafts(world.project) == []


@pytest.mark.parametrize("seed", range(scaled(500 / KILLS_A_SESSION)))
def test_a_kill_loses_nothing_and_leaves_nothing(world, left_running, seed):
    rng, victim, strays = random.Random(seed), Victim(world), {}
    (world.commit if seed % 2 else world.write)({"a": text(0), "b": text(0)})
    victim.revive()
    for kind in rng.choices(WORK, k=KILLS_A_SESSION):
        print("killed in", kind)
        victim.work_until_killed(kind, rng)
        assert left_running() == []
        victim.revive()
        strays = dict.fromkeys(drafts(world.project, world.home), kind) | strays
    victim.turn()
    assert strays == {}
