"""The commands that a controller sends, and reading them from stdin."""

import asyncio
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, Literal

from attrs import frozen

from seek_rpc.core import codec
from seek_rpc.core.errors import SeekError
from seek_rpc.core.session import Input

LONGEST_LINE = 64 * 2**20


@frozen
class Prompt:
    content: Input | None = None
    text: str | None = None

    @property
    def input(self) -> Input:
        if given := self.content or self.text:
            return given
        raise SeekError("invalid", "`content` or `text` is required, and can't be empty")


@frozen
class Steer(Prompt):
    pass


@frozen
class Cancel:
    pass


@frozen
class Compact:
    pass


@frozen
class Goal:
    action: Literal["set", "clear"]
    text: str = ""
    auto: bool = False


@frozen
class Decision:
    id: str
    allow: bool


Command = Prompt | Cancel | Compact | Goal | Decision
COMMANDS = {
    "prompt": Prompt,
    "steer": Steer,
    "cancel": Cancel,
    "compact": Compact,
    "goal": Goal,
    "approval": Decision,
}


def parse_command(line: bytes) -> Command:
    if len(line) > LONGEST_LINE:
        raise SeekError("too_large", "The line is over 64 MiB")
    try:
        raw = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SeekError("invalid", f"The line is not JSON: {error}") from None
    name = raw.get("command") if isinstance(raw, dict) else None
    if not isinstance(name, str) or name not in COMMANDS:
        fault = f"unknown command: {name[:100]}" if isinstance(name, str) else "no command"
        raise SeekError("invalid", f"{fault}; `command` must be one of {', '.join(COMMANDS)}")
    command: Command = codec.parse(raw, COMMANDS[name])
    return command


def read_lines(source: BinaryIO, deliver: Callable[[bytes], None]) -> None:
    """From a thread, which works for any kind of stdin on any system. Empty bytes mark the end."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError):
                while line := source.readline(LONGEST_LINE + 1):
                    if line.strip():
                        loop.call_soon_threadsafe(deliver, line)
                    while line and not line.endswith(b"\n"):
                        line = source.readline(LONGEST_LINE)
            loop.call_soon_threadsafe(deliver, b"")

    threading.Thread(target=read, daemon=True).start()
