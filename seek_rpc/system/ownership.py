"""What a file carries beside its bytes and its mode."""

import os
import sys
from contextlib import suppress
from pathlib import Path

HAS_FILE_MODES = sys.platform != "win32"  # There the disk says nothing of links or of who may run a file.


def inherit(successor: Path, original: Path, status: os.stat_result) -> None:
    """Give a new file the owner and attributes of the one it replaces. Raises PermissionError if it can't."""
    if sys.platform != "win32":
        made = os.stat(successor)
        if (made.st_uid, made.st_gid) != (status.st_uid, status.st_gid):
            os.chown(successor, status.st_uid, status.st_gid)
    if sys.platform == "linux":
        with suppress(OSError):  # Access lists are among these. Not every file system has them.
            for name in os.listxattr(original):
                os.setxattr(successor, name, os.getxattr(original, name))
