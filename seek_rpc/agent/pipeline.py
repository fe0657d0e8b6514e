"""The one way that a tool runs: validate, prepare, approve, checkpoint, run, cap the output."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from seek_rpc.agent.diagnostics import reporting_new_errors
from seek_rpc.agent.invocation import Invocation
from seek_rpc.agent.permissions import Allow, Ask, Refuse, judge, touches_secret
from seek_rpc.agent.recording import Recorder
from seek_rpc.agent.scribe import Scribe
from seek_rpc.agent.toolbox import Toolbox, ValidCall
from seek_rpc.agent.trust import Trust
from seek_rpc.agent.turn import Turn
from seek_rpc.agent.withholding import withheld_answer, withheld_call
from seek_rpc.core.errors import explain
from seek_rpc.core.events import CallEnded, CallStarted
from seek_rpc.core.host import Editor
from seek_rpc.core.keys import KnownKeys
from seek_rpc.core.messages import Call
from seek_rpc.core.model import Reply
from seek_rpc.core.session import Mode
from seek_rpc.core.tool import Done, Failed, Outcome, ReadPath, Run, WritePath
from seek_rpc.sessions.records import Noted, Replied, ToolList
from seek_rpc.workspace.paths import Workspace

CUT_OFF = Failed(
    "Not run: the reply was cut off by the output limit. Send the call again, in smaller pieces."
)
MOST_AT_ONCE = 8

Planned = tuple[Invocation, ValidCall | Failed]


@frozen
class Answer:
    call: Call
    text: str
    polling: bool


@frozen
class Pipeline:
    toolbox: Toolbox
    workspace: Workspace
    mode: Callable[[], Mode]  # Asked for each call, as the user may change it mid-turn.
    trust: Trust
    recorder: Recorder
    editor: Editor
    keys: KnownKeys
    on_path: Callable[[Path], None]  # Told where the agent works.

    def announce_tools(self, scribe: Scribe) -> None:
        if (specs := self.toolbox.fix_for_turn()) != scribe.log.state.tools:
            scribe.record(ToolList(tools=specs))

    def without_secrets(self, record: Replied) -> Replied:
        calls = tuple(withheld_call(call) if self._is_secret(call) else call for call in record.message.calls)
        return evolve(record, message=evolve(record.message, calls=calls))

    def _is_secret(self, call: Call) -> bool:
        valid = self.toolbox.validate(call)
        return isinstance(valid, ValidCall) and touches_secret(valid.need(), self.workspace)

    async def answer(self, turn: Turn, reply: Reply) -> list[Answer]:
        """Gives each call exactly one result, in order, however this ends."""
        invocations = [Invocation(call, turn.scribe, self.keys) for call in reply.message.calls]
        cut_off = reply.finish_reason == "length"
        planned = [(each, CUT_OFF if cut_off else self.toolbox.validate(each.call)) for each in invocations]
        answers: list[Answer] = []
        try:
            for batch in self._batches(planned):
                for invocation, _ in batch:
                    turn.scribe.host.publish(CallStarted(turn.session_id, invocation.call))
                if len(batch) == 1:
                    await self._settle(*batch[0])
                else:
                    await asyncio.gather(*(self._settle(*each) for each in batch), return_exceptions=True)
                answers.extend(_record(turn.scribe, invocation) for invocation, _ in batch)
        finally:
            for invocation in invocations[len(answers) :]:
                invocation.secret = invocation.secret or self._is_secret(invocation.call)
                _record(turn.scribe, invocation)
        outcomes = [each.outcome for each in invocations]
        if images := tuple(image for done in outcomes if isinstance(done, Done) for image in done.images):
            shown = Noted(text="The images from the calls above:", images=images)
            private = any(each.secret for each in invocations)
            turn.scribe.record(shown, stored=evolve(shown, images=()) if private else None)
        return answers

    def _batches(self, planned: Sequence[Planned]) -> Iterator[list[Planned]]:
        """Reads that need no leave run together, and all else in order."""
        batch: list[Planned] = []
        for each in planned:
            if batch and not (len(batch) < MOST_AT_ONCE and self._is_free(batch[-1]) and self._is_free(each)):
                yield batch
                batch = []
            batch.append(each)
        if batch:
            yield batch

    def _is_free(self, planned: Planned) -> bool:
        need = planned[1].need() if isinstance(planned[1], ValidCall) else None
        return isinstance(need, ReadPath) and self.workspace.zone(need.path) == "inside"

    async def _settle(self, invocation: Invocation, call: ValidCall | Failed) -> None:
        try:
            invocation.outcome = call if isinstance(call, Failed) else await self._run(invocation, call)
        except Exception as error:
            if (known := explain(error)) is None:
                logging.getLogger(__name__).exception("The %s tool failed", invocation.call.name)
            invocation.outcome = Failed(known.message if known else f"The tool failed: {error!r}")

    async def _run(self, invocation: Invocation, call: ValidCall) -> Outcome:
        need = call.need()
        invocation.secret = touches_secret(need, self.workspace)
        verdict = judge(need, self.mode(), self.workspace, self.trust.allows)
        action = await call.tool.prepare(call.arguments)
        if isinstance(action, Failed):
            invocation.show(action.item)
            # Even an error tells of a file's content, so on a guarded path it takes leave too.
            if not isinstance(verdict, Refuse) and not (isinstance(verdict, Ask) and verdict.guarded):
                return action
            invocation.summary += f" {need.path}" if isinstance(need, ReadPath | WritePath) else ""
        else:
            invocation.summary = action.summary
            invocation.show(action.item)
        if refusal := await self._refusal(invocation, verdict):
            invocation.declined = True
            return refusal
        if isinstance(action, Failed):
            return action
        if isinstance(need, ReadPath | WritePath):
            self.on_path(need.path)

        async def run() -> Outcome:
            async with self.recorder.recording(need, invocation.id):
                invocation.running = True
                sandboxed = isinstance(verdict, Allow) and verdict.sandboxed
                # Kept at once, so that a cancel during the bookkeeping doesn't lose a result.
                invocation.outcome = await action.run(Run(invocation.progress, sandboxed, invocation.id))
                return invocation.outcome

        if isinstance(need, WritePath) and not invocation.secret:
            return await reporting_new_errors(run, need.path, self.editor)
        return await run()

    async def _refusal(self, invocation: Invocation, verdict: Allow | Ask | Refuse) -> Failed | None:
        if isinstance(verdict, Allow):
            return None
        if isinstance(verdict, Refuse):
            return Failed(verdict.reason)
        approval = await invocation.approval(verdict)
        if approval.decision == "deny":
            reason = approval.reason or "the user declined it"
            return Failed(
                f"Denied, as this needs approval: {reason.rstrip('.')}. Don't try to get around that."
            )
        if approval.decision == "allow_always" and verdict.rules:
            await asyncio.to_thread(self.trust.change, rules=map(self.keys.blank, verdict.rules))
        return None


def _record(scribe: Scribe, invocation: Invocation) -> Answer:
    outcome = invocation.outcome or invocation.interrupted()
    record = invocation.answer(outcome)
    scribe.record(record, stored=withheld_answer(record) if invocation.secret else None)
    failed = isinstance(outcome, Failed)
    scribe.host.publish(CallEnded(scribe.log.id, invocation.call, record.text, failed, invocation.summary))
    return Answer(invocation.call, record.text, polling=isinstance(outcome, Done) and outcome.polling)
