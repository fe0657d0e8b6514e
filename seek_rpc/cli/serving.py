"""The service and the chosen session, for a command that runs turns."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from seek_rpc.app.logs import log_to_stderr
from seek_rpc.app.service import Service
from seek_rpc.app.session import OpenSession
from seek_rpc.cli.invocation import Invocation
from seek_rpc.core.host import Host
from seek_rpc.core.tasks import uninterrupted


@asynccontextmanager
async def opened(invocation: Invocation, host: Host) -> AsyncIterator[tuple[Service, OpenSession]]:
    """A session that was made for this run, unnamed, and never had a prompt is not kept."""
    service, choice = Service(invocation.settings, host), invocation.choice
    log_to_stderr(service.library.keys)
    made: OpenSession | None = None

    async def close() -> None:
        if made and not made.info.turns and not made.info.goal and not made.activity.busy:
            await service.delete_session(made.id)
        await service.aclose()

    try:
        session = await service.chosen_session(choice)
        made = None if choice.latest or invocation.named_session else session
        yield service, session
    finally:
        await uninterrupted(close())
