"""What the long runs share: their size, and checks on what a server leaves behind."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from seek_rpc.testing.host import RpcError

REPOSITORY = Path(__file__).parents[2]
LONG = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="watches processes in /proc")]


def scaled(count):
    """SEEK_STRESS_SCALE multiplies the number of rounds of every run."""
    return max(1, round(count * float(os.environ.get("SEEK_STRESS_SCALE", "1"))))


def children():
    """The ids of this process's children, once those that have ended are reaped."""
    found = set()
    for listing in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):
            found.update(map(int, listing.read_text().split()))
    for pid in list(found):
        with suppress(ChildProcessError):
            if os.waitpid(pid, os.WNOHANG)[0]:
                found.remove(pid)
    return found


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def contents(folder):
    """Without drafts, which are checked apart."""
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts and path.suffix != ".tmp")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def drafts(*folders):
    return [path for folder in folders for path in folder.rglob("*.tmp")]


def completed_items(server, session_id):
    events = (m["params"] for m in server.received if m.get("method") == "item/completed")
    return [event["item"] for event in events if event["session_id"] == session_id]


def run_pytest(tmp_path, *arguments, prefix=(), **variables):
    """Another pytest, for tests that need a plugin or a namespace of their own."""
    options = [
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path / 'inner'}",
        "--timeout=0",
    ]
    command = [*prefix, sys.executable, "-m", "pytest", *options, *arguments]
    assert subprocess.run(command, cwd=REPOSITORY, env=os.environ | variables).returncode == 0


def attempt(server, method, /, **params):
    """The result, or None for a refusal that explains itself."""
    try:
        return server.call(method, **params)
    except RpcError as error:
        if error.code not in (-32602, -32803):
            raise AssertionError(f"{error}: {method} {params!r:.500}") from None
        return None
