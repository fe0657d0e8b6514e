"""Empty folders that hold a name while a sandboxed command runs, since only what exists can be mounted on.

The sticky bit tells one from a real folder. Each user has a shared lock on it, and the last removes it.
"""

import os
import stat
import sys
from contextlib import suppress


def is_placeholder(mode: int) -> bool:
    return stat.S_ISDIR(mode) and bool(mode & stat.S_ISVTX)


def hold(path: str) -> int | None:
    """A descriptor for `release`, or None if the real thing is there. Raises OSError."""
    while True:
        with suppress(FileExistsError):
            os.mkdir(path, 0o777 | stat.S_ISVTX)
        with suppress(FileNotFoundError):  # Its last user may remove it at any step.
            if not is_placeholder(os.lstat(path).st_mode):
                return None
            descriptor = os.open(path, os.O_RDONLY)
            _lock(descriptor, alone=False)
            if os.path.lexists(path) and os.path.samestat(os.fstat(descriptor), os.lstat(path)):
                return descriptor
            os.close(descriptor)


def release(path: str, descriptor: int) -> None:
    with suppress(OSError):
        if _lock(descriptor, alone=True) and is_placeholder(mode := os.lstat(path).st_mode):
            if os.listdir(path):  # Someone outside has put it to use.
                os.chmod(path, stat.S_IMODE(mode) & ~stat.S_ISVTX)
            else:
                os.rmdir(path)
    os.close(descriptor)


def _lock(descriptor: int, alone: bool) -> bool:
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # Some network file systems can't lock a folder.
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except BlockingIOError:
                return False
    return True
