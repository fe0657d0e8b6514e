"""The process's own streams and signals."""

import asyncio
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import BinaryIO


def take_standard_streams() -> tuple[BinaryIO, io.FileIO]:
    """Binary stdin and stdout for our use alone. A stray print, or a child's, then goes to stderr."""
    reader, writer = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    if sys.platform == "win32":
        import msvcrt

        for descriptor in (reader, writer):
            msvcrt.setmode(descriptor, os.O_BINARY)
    else:
        for descriptor in (reader, writer):
            os.set_blocking(descriptor, True)
    return open(reader, "rb", buffering=2**16), io.FileIO(writer, "w")


def on_termination(callback: Callable[[], object]) -> None:
    """Calls back on the running loop when the process is asked to end. Main thread only."""
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))
    else:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, callback)
