import json
import stat

from seek_rpc.testing import call

BUGGY = "def add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n"
FIXED = BUGGY.replace("a - b", "a + b")
PROJECT = {"calc.py": BUGGY, "test.sh": "grep -q 'a + b' calc.py\n"}
FIX = [
    call("read", path="calc.py"),
    call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
    "Fixed.",
]


def play(world, scripts):
    """Each model's steps, the same in each of its attempts, however they interleave."""

    def step(request):
        steps = scripts[request.json["model"]]
        return steps[min(sum(message["role"] == "assistant" for message in request.messages), len(steps) - 1)]

    world.script(*[step] * 200)


def compare(world, *arguments, expect=0):
    done = world.seek("compare", *arguments, "--json")
    assert done.returncode == expect, done.stderr
    return json.loads(done.stdout)


def tree(folder):
    """Every path's mode and content."""

    def content(path):
        return path.readlink() if path.is_symlink() else path.read_bytes() if path.is_file() else None

    return {
        path.relative_to(folder).as_posix(): (stat.filemode(path.lstat().st_mode), content(path))
        for path in folder.rglob("*")
    }
