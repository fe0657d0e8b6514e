"""A read-only review of `REF...HEAD`, as a turn whose output is the validated findings."""

import asyncio
import os
import subprocess
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from seek_rpc.agent.output import OutputCheck
from seek_rpc.agent.turn import COMPLETED, Ending, Turn
from seek_rpc.app.running import RunningTurn
from seek_rpc.app.session import OpenSession, TurnRequest
from seek_rpc.core import codec, schema
from seek_rpc.core.errors import SeekError
from seek_rpc.core.host import Host
from seek_rpc.core.items import Finding, Review
from seek_rpc.core.text import first_line
from seek_rpc.sessions.records import Noted
from seek_rpc.sessions.transcript import new_item_id
from seek_rpc.system.processes import NO_WINDOW
from seek_rpc.workspace.files import open_regular
from seek_rpc.workspace.paths import Workspace, is_secret

USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
DIFF_OPTIONS = ("--relative", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")
LONGEST_DIFF = 200_000
MOST_FILES_SHOWN = 300
TASK = """\
Find what is wrong with this change: bugs, lost data, security holes, broken callers, missing tests. Read \
the code around it to confirm each finding, and leave out matters of taste. Change nothing. Give each \
finding's file as listed, and its line in the new version."""


@frozen
class Report:
    findings: tuple[Finding, ...]
    summary: str


@frozen
class Scope:
    base: str
    head: str
    files: tuple[str, ...]


async def start_review(
    session: OpenSession, base: str | None = None, host: Host | None = None
) -> RunningTurn:
    tools = session.around.tools
    git = _Git(tools.workspace, tools.keys.without_keys(tools.environ))
    scope, diff = await asyncio.to_thread(git.change_since, base)
    check = _ReportCheck(scope, tools.workspace)
    listed = "\n".join(scope.files[:MOST_FILES_SHOWN])
    briefing = f"{TASK}\n\nChanged files:\n{listed}\n\n{diff}\n\n{check.request}"
    request = TurnRequest(f"Review {scope.base}...HEAD", read_only=True, briefing=briefing, checks=[check])
    return await session.start_turn(request, host)


class _ReportCheck(OutputCheck):
    def __init__(self, scope: Scope, workspace: Workspace) -> None:
        super().__init__(schema.inline(Report))
        self._scope, self._workspace = scope, workspace

    def faults(self, value: Any) -> list[str]:
        try:
            return [
                fault
                for finding in codec.parse(value, Report).findings
                if (fault := self._misplaced(finding))
            ]
        except SeekError as error:
            return [error.message]

    def _misplaced(self, finding: Finding) -> str | None:
        try:
            if self._workspace.zone(path := self._workspace.locate(finding.file)) == "outside":
                return f"{finding.file} is outside the workspace"
            with open_regular(path) as file:
                lines = sum(1 for _ in file)
        except (OSError, ValueError):
            return None if finding.file in self._scope.files else f"there is no file {finding.file}"
        if finding.line is not None and not 1 <= finding.line <= max(lines, 1):
            return f"{finding.file} has no line {finding.line}"
        return None

    def _as_listed(self, finding: Finding) -> Finding:
        """The model may write `./a.py`, or an absolute path."""
        path = Path(os.path.normpath(self._workspace.locate(finding.file)))
        return evolve(finding, file=self._workspace.name(path))

    async def __call__(self, turn: Turn) -> Ending | None:
        if (verdict := await super().__call__(turn)) == COMPLETED:
            report = codec.parse(turn.output, Report)
            report = evolve(report, findings=tuple(map(self._as_listed, report.findings)))
            turn.output = {"schema_version": 1, "scope": codec.plain(self._scope), **codec.plain(report)}
            item = Review(
                id=new_item_id(), turn=turn.number, summary=report.summary, findings=report.findings
            )
            turn.scribe.record(Noted(item=item))
        return verdict


@frozen
class _Git:
    workspace: Workspace
    environ: dict[str, str]

    def change_since(self, base: str | None) -> tuple[Scope, str]:
        if not (head := self._commit("HEAD")):
            raise SeekError("nothing_to_do", "There is nothing to review: this branch has no commit yet.")
        for name in [base.removesuffix("...HEAD")] if base else USUAL_BASES:
            if commit := self._commit(name):
                break
        else:
            what = f"ref named {base!r}" if base else "main or master branch"
            raise SeekError("not_found", f"This repository has no {what}. Name the base to review against.")
        if not (fork := self._run("merge-base", commit, head).strip()):
            message = f"{name} and HEAD share no commit. In a shallow clone, fetch more history."
            raise SeekError("not_found", message)
        diff = ("diff", *DIFF_OPTIONS, fork, head)
        if not (files := self._run(*diff, "--name-only", "-z").split("\0")[:-1]):
            raise SeekError(
                "nothing_to_do", f"There is nothing to review: no commit since {name} changes a file here."
            )
        text = self._run(
            *diff, "--", ".", *(f":(exclude,literal){file}" for file in files if is_secret(file))
        )
        if len(text) > LONGEST_DIFF:
            text = f"{text[:LONGEST_DIFF]}\n[The diff goes on: read the remaining files yourself.]"
        return Scope(name, head, tuple(files)), text

    def _commit(self, name: str) -> str:
        """Empty if the name is not that of one commit."""
        found = self._run(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        ).strip()
        return found if found.isalnum() else ""

    def _run(self, *arguments: str) -> str:
        environ = {
            name: value for name, value in self.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")
        }
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.workspace.root,
                env=environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                creationflags=NO_WINDOW,
            )
        except FileNotFoundError:
            raise SeekError("not_found", "A review needs git, which is not on the PATH.") from None
        if done.returncode and done.stderr:
            reason = first_line(done.stderr.decode(errors="replace"), 200)
            raise SeekError("not_found", f"Can't review {self.workspace.root}: git says: {reason}")
        return os.fsdecode(done.stdout)
