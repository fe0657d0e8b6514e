"""The tools of a session, and the checking of a call against them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from attrs import frozen

from seek_rpc.core.errors import SeekError
from seek_rpc.core.messages import Call, ToolSpec
from seek_rpc.core.text import shortened
from seek_rpc.core.tool import Failed, Tool
from seek_rpc.sessions.transcript import arguments_of


@frozen
class ValidCall:
    tool: Tool[Any]
    arguments: Any


class Toolbox:
    def __init__(self, tools: Iterable[Tool[Any]], connected: Callable[[], Sequence[Tool[Any]]]) -> None:
        """`connected` gives the tools of MCP servers, which may differ from turn to turn."""
        self._own = {tool.name: tool for tool in tools}
        self._own_specs = tuple(tool.spec() for tool in self._own.values())
        self._connected = connected
        self._tools = self._own

    def fix_for_turn(self) -> tuple[ToolSpec, ...]:
        others = self._connected()
        self._tools = self._own | {tool.name: tool for tool in others}
        return self._own_specs + tuple(tool.spec() for tool in others)

    def validate(self, call: Call) -> ValidCall | Failed:
        if (tool := self._tools.get(call.name)) is None:
            fault = f"There is no tool named {call.name[:100]!r}" if call.name else "The call named no tool"
            return Failed(f"{fault}. The tools are: {', '.join(self._tools)}.")
        if (raw := arguments_of(call)) is None:
            return Failed(
                f"Not run: the arguments are not a valid JSON object. Send the {tool.name} call again."
            )
        try:
            return ValidCall(tool, tool.parse(raw))
        except SeekError as error:
            return Failed(f"Not run: invalid arguments for {tool.name}: {shortened(error.message, 2000)}.")
