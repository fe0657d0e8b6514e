"""Real source trees to work in. They are copied once, and kept in the user's cache folder."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seek-bench-trees"
PACKAGE = "linux-source-6.1"
FETCH = f"apt-get download -qq {PACKAGE} && dpkg-deb -x *.deb . && tar -xf usr/src/{PACKAGE}.tar.xz"
given = None


def source():
    if given:
        return given.resolve()
    if not (CACHE / PACKAGE).exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            if subprocess.run(FETCH, shell=True, cwd=scratch).returncode:
                sys.exit(f"Debian's {PACKAGE} could not be fetched. Name a large source tree with --tree.")
            (Path(scratch) / PACKAGE).rename(CACHE / PACKAGE)
    return CACHE / PACKAGE


def files_in(top):
    found = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
    return sorted(os.path.relpath(path, top) for path in found if f"{os.sep}.git{os.sep}" not in path)


def _copy(names, target):
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source() / name, target / name, follow_symlinks=False)


def _git(top, *arguments):
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, "-c", "core.compression=1", *arguments], cwd=top, check=True)


def _build(top, fraction, with_git):
    names = files_in(source())
    names = [name for name in names[: len(names) // fraction] if name != ".gitignore"]
    _copy(names, top)
    _copy(names[: len(names) // 4], top / "node_modules")
    (top / ".gitignore").write_text("node_modules/\n")
    if with_git:
        _git(top, "init", "-q")
        _git(top, "add", "-A")
        _git(top, "commit", "-qm", "Import")
        _git(top, "repack", "-adq", "--window=0")
        _copy(names[: len(names) // 20], top / "untracked")
        time.sleep(1.1)  # Git distrusts the files that are as new as its index.
        _git(top, "update-index", "--refresh", "--force-write-index")
    return f"{len(names):,} files"


@contextmanager
def workspace(rig, fraction, with_git=True):
    """Makes one tenth, say, of the tree the rig's project. Scenarios write in its `out` folder alone."""
    top = CACHE / f"{source().name}-{fraction}-{'git' if with_git else 'plain'}"
    heading = top.with_name(f"{top.name}.txt")
    if not heading.exists():
        shutil.rmtree(top, ignore_errors=True)
        heading.write_text(_build(top, fraction, with_git))
    shutil.rmtree(top / "out", ignore_errors=True)
    (top / "out").mkdir()
    rig.project = top
    yield heading.read_text()
