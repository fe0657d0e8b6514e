"""`seek serve`."""

import asyncio

from seek_rpc.cli.invocation import Invocation
from seek_rpc.cli.output import out
from seek_rpc.cli.serve.commands import read_lines
from seek_rpc.cli.serve.dispatcher import Dispatcher
from seek_rpc.cli.serve.reporter import Reporter
from seek_rpc.cli.serving import opened


async def main(invocation: Invocation) -> None:
    """Take commands on stdin and send events on stdout, a JSON object a line, as OpenSeek does.

    Examples:
      echo '{"command":"prompt","text":"Say hello"}' | seek serve
    """
    settings, serving = invocation.settings, asyncio.current_task()

    def write(line: str) -> None:
        try:
            out.exact(line)
        except OSError:  # The controller has gone.
            out.silence()
            assert serving
            serving.cancel()

    reporter = Reporter(write)
    async with opened(invocation, reporter) as (_, session):
        reporter.goal, session.pursues_goal = session.info.goal, False
        if settings.created_dir:
            reporter.emit("workspace_created", dir=str(settings.dir))
        roots = {"session_root": str(settings.sessions_root), "workspace_root": session.info.cwd}
        reporter.emit("session_started", session=session.id, **roots)
        dispatcher = Dispatcher(session, reporter)
        # Not sys.stdin: Python aborts if a thread is still reading that one at exit.
        read_lines(open(0, "rb", closefd=False), dispatcher.inbox.put_nowait)  # noqa: ASYNC230, SIM115
        await dispatcher.run()
