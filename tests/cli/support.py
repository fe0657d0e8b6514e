"""`seek` as a process that is still running: behind pipes, or in a terminal."""

import json
import queue
import subprocess
import sys
import threading
import time

import pytest

from seek_rpc.testing import call

SEEK = [sys.executable, "-P", "-m", "seek_rpc"]
PATIENCE_SECONDS = 30
FINDING = {
    "file": "a.py",
    "line": 1,
    "severity": "high",
    "category": "bug",
    "title": "Wrong",
    "detail": "It is 2.",
}
REVIEW = json.dumps({"findings": [FINDING], "summary": "One fault."})
PROPOSAL = json.dumps(
    {
        "candidates": [
            {"name": name, "tagline": f"About {name}", "content": "Why."} for name in ("one", "two", "three")
        ]
    }
)


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def complaint(done, status=1):
    """The one line of a failure."""
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    [line] = done.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def write(path, content):
    return call("write", path=path, content=content)


def branch_with_a_change(world):
    world.commit({"a.py": "x = 1\n"})
    world.git("checkout", "-qb", "work")
    world.commit({"a.py": "x = 2\n"})


def start(world, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*SEEK, *arguments], cwd=world.project, env=world.env, text=True, **pipes)


class Controller:
    """Drives `seek serve`."""

    def __init__(self, world, *flags):
        self.process = start(world, "serve", *flags)
        self.seen = []
        self._lines = queue.SimpleQueue()
        threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout)], daemon=True).start()

    def send(self, command, **fields):
        print(json.dumps({"command": command, **fields}), file=self.process.stdin, flush=True)

    def next(self, name):
        while True:
            self.seen.append(event := json.loads(self._lines.get(timeout=PATIENCE_SECONDS)))
            if event["event"] == name:
                return event

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.stdin.close()
        try:
            if not failure:
                assert (self.process.wait(PATIENCE_SECONDS), self.process.stderr.read()) == (0, "")
        finally:
            self.process.kill()


class Terminal:
    """A real pseudo-terminal, and an emulated screen that is tall enough never to scroll."""

    def __init__(self, world, *arguments, columns=80):
        self._pexpect = pytest.importorskip("pexpect")
        pyte = pytest.importorskip("pyte")
        self.raw = b""
        self._screen = pyte.Screen(columns, 200)
        self._stream = pyte.ByteStream(self._screen)
        self.child = self._pexpect.spawn(
            SEEK[0],
            [*SEEK[1:], *arguments],
            cwd=world.project,
            env={"TERM": "xterm-256color"} | world.env,
            dimensions=(200, columns),
        )
        self.child.delaybeforesend = None

    @property
    def text(self):
        rows, columns = self._screen.buffer, range(self._screen.columns)
        lines = ("".join(rows[y][x].data for x in columns).rstrip() for y in range(max(rows, default=0) + 1))
        return "\n".join(lines).rstrip()

    def colour_of(self, text):
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        return self._screen.buffer[y][line.index(text)].fg

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition(self.text):
            assert time.monotonic() < deadline, self.text
            assert self._read(), self.text

    def shows(self, text):
        self.until(lambda screen: text in screen)

    def ends_with(self, text):
        self.until(lambda screen: screen.endswith(text))

    def type(self, keys):
        self.child.send(keys)

    def enter(self, line, expect):
        """At the prompt; returns when the prompt is back."""
        self.ends_with("›")
        earlier = self.text.count(echo := f"› {line}")
        self.type(f"{line}\r")
        self.until(
            lambda screen: (
                screen.count(echo) > earlier and screen.endswith("›") and expect in screen.rpartition(echo)[2]
            )
        )

    def status(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._read():
            assert time.monotonic() < deadline, self.text
        self.child.close()
        return self.child.exitstatus

    def _read(self):
        try:
            self.raw += (data := self.child.read_nonblocking(2**16, 1))
            self._stream.feed(data)
        except self._pexpect.TIMEOUT:
            pass
        except self._pexpect.EOF:
            return False
        return True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)
        assert b"Traceback" not in self.raw
