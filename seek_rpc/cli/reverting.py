"""What `seek undo`, `seek redo` and `seek checkpoint` have in common."""

import os
from typing import Annotated

from seek_rpc.app.wording import describe_reversal
from seek_rpc.checkpoints.history import History
from seek_rpc.cli.declaration import Flag
from seek_rpc.cli.invocation import Invocation
from seek_rpc.cli.output import Style, out
from seek_rpc.core.changes import Reversal
from seek_rpc.core.host import Editor
from seek_rpc.core.schema import Count
from seek_rpc.sessions.records import Summary

OnlyPath = Annotated[str | None, "Only in this file or folder"]
HowMany = Annotated[Count, "This many, and not one", Flag("-n")]
Force = Annotated[bool, "Even where your own edits conflict; they can be had back"]
DryRun = Annotated[bool, "Only say what would change"]
VERB_STYLES: dict[str, Style] = {"created": "green", "changed": "cyan", "removed": "red", "left": "yellow"}


def chosen_history(invocation: Invocation) -> tuple[History, Summary]:
    summary = invocation.library.store.summary(invocation.session_id())
    return invocation.library.history(summary, Editor()), summary


def located(invocation: Invocation, path: str | None, summary: Summary) -> str | None:
    """A path is typed from the folder that seek runs in, which may lie within the session's."""
    if path is None or not invocation.settings.dir.is_relative_to(summary.cwd):
        return path
    return os.path.relpath(invocation.settings.dir / os.path.expanduser(path), summary.cwd)


def report(heading: str, reversal: Reversal) -> None:
    first, *rest = describe_reversal(heading, reversal).split("\n")
    out.line((first, "bold"))
    out.lines(((line[:9], VERB_STYLES.get(line[:9].strip(), "")), line[9:]) for line in rest)
