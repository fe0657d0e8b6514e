"""The `bash` tool."""

import asyncio
import errno
from collections.abc import Mapping
from typing import Annotated

from attrs import evolve, frozen

from seek_rpc.core.items import CommandExecution
from seek_rpc.core.keys import KnownKeys
from seek_rpc.core.schema import AtLeast
from seek_rpc.core.text import first_line
from seek_rpc.core.tool import Action, Done, Failed, Outcome, Run, RunCommand, Tool
from seek_rpc.system.processes import Command, argument
from seek_rpc.system.shell import command_environment, find_bash
from seek_rpc.tools.base import or_failed
from seek_rpc.tools.jobs import Jobs, terminate
from seek_rpc.tools.output import LiveOutput, Output
from seek_rpc.tools.shell.judge import Judgement, judge
from seek_rpc.workspace.paths import Workspace

DEFAULT_TIMEOUT = 120
LONGEST_TIMEOUT = 3600
STRAGGLER_SECONDS = 0.2  # Such as the `tee` in `> >(tee log)`, which is no reason for a job.


@frozen
class BashArguments:
    command: str
    timeout: Annotated[float, AtLeast(0), f"Seconds, default {DEFAULT_TIMEOUT}"] = DEFAULT_TIMEOUT
    background: Annotated[bool, "Run as a job, for servers and watchers"] = False


class Bash(Tool[BashArguments]):
    name = "bash"
    description = "Run a command in a fresh shell in the working folder, with no stdin or terminal."
    arguments = BashArguments

    def __init__(self, workspace: Workspace, keys: KnownKeys, environ: Mapping[str, str], jobs: Jobs) -> None:
        self._workspace = workspace
        self._keys = keys
        self._environ = environ
        self._jobs = jobs

    def need(self, arguments: BashArguments) -> RunCommand:
        return self._judge(arguments.command).need

    async def prepare(self, arguments: BashArguments) -> Action | Failed:
        line = arguments.command
        if not line.strip() or "\0" in line:
            return Failed("`command` is empty." if "\0" not in line else "`command` holds a NUL character.")
        script = self._judge(line).script
        item = CommandExecution(command=line)
        summary = f"Run {first_line(self._keys.blank(line))}"
        return Action(summary, lambda run: or_failed(self._run(script, arguments, item, run)), item)

    def _judge(self, line: str) -> Judgement:
        path = command_environment({"PATH": self._environ.get("PATH", "")}, self._workspace.root)["PATH"]
        return judge(line, self._workspace, path)

    def _start(self, script: str, output: Output) -> Command:
        root = self._workspace.root
        environ = command_environment(self._keys.without_keys(self._environ), root)
        argv = [find_bash(environ["PATH"]), "--norc", "-c", argument(script), "bash"]
        return Command(argv, root, environ, output.feed)

    async def _run(self, script: str, arguments: BashArguments, item: CommandExecution, run: Run) -> Outcome:
        if arguments.background and self._jobs.full:
            return Failed("Too many jobs are running. Stop one with the job tool.")
        output = Output(self._keys)
        try:
            command = self._start(script, output)
        except UnicodeEncodeError:
            return Failed("`command` holds a lone surrogate, which no program can be given.")
        except OSError as error:
            if error.errno != errno.E2BIG:
                raise
            return Failed("The command is too long for the system. Write it to a script, and run that.")
        line = self._keys.blank(item.command)
        if arguments.background:
            job = self._jobs.adopt(line, command, output)
            return Done(
                f"Started as {job.id}. Read or stop it with the job tool.", evolve(item, job_id=job.id)
            )
        timeout = min(arguments.timeout or DEFAULT_TIMEOUT, LONGEST_TIMEOUT)
        live = LiveOutput(run.progress)
        output.listener = live.add
        notes, code, over = [], None, False
        try:
            await asyncio.wait([command.exited], timeout=timeout)
            if not command.exited.done():
                notes.append(f"[Timed out after {timeout:g} s. Raise `timeout`, or use `background`.]")
            else:
                code = command.exited.result()
                notes += [f"[Exit code {code}]"] if code else []
                over = not await _left_processes(command)
                if not over and not self._jobs.full:
                    item = evolve(item, job_id=self._jobs.adopt(line, command, output).id)
                    notes.append(f"[It left processes running, as {item.job_id}. Use the job tool.]")
                elif not over:
                    notes.append("[What it left running was ended, as there are too many jobs.]")
        finally:
            try:
                if item.job_id is None:
                    await _wind_up(command, output, over)
            finally:
                output.listener = None
                live.close()
        printed = output.take()
        item = evolve(item, aggregated_output=printed, exit_code=code)
        text = "\n".join(filter(None, [printed.rstrip("\n") if notes else printed, *notes])) or "[No output.]"
        return Done(text, item) if code == 0 else Failed(text, item)


async def _left_processes(command: Command) -> bool:
    command.drain()
    if not command.output_ended.done():
        await asyncio.wait([command.output_ended], timeout=STRAGGLER_SECONDS)
    return await command.has_survivors()


async def _wind_up(command: Command, output: Output, over: bool) -> None:
    try:
        if not over:
            await terminate(command)
    finally:
        command.close()
        output.finish()
