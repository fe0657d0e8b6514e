"""The MCP servers that sessions use."""

from collections.abc import Mapping, Sequence
from typing import Any

from seek_rpc.agent.trust import Trust
from seek_rpc.app.settings import Settings
from seek_rpc.core.keys import KnownKeys
from seek_rpc.core.tool import Tool
from seek_rpc.workspace.paths import Workspace


class Servers:
    """One session's."""

    def add(self, entries: Mapping[str, Any]) -> None:
        """Servers that the host passed, shaped like `mcpServers` in mcp.json."""

    async def get_ready(self) -> list[str]:
        """Awaited at the start of each turn. Returns the faults that the user has not been told of."""
        return []

    def tools(self) -> Sequence[Tool[Any]]:
        return ()

    async def aclose(self) -> None:
        pass


class ServerPool:
    def __init__(self, settings: Settings, keys: KnownKeys) -> None:
        pass

    def for_session(self, workspace: Workspace, trust: Trust) -> Servers:
        """Called from a worker thread. Starts nothing."""
        return Servers()

    async def aclose(self) -> None:
        pass
