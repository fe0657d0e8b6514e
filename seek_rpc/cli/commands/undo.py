"""`seek undo`."""

from seek_rpc.cli.invocation import Invocation
from seek_rpc.cli.reverting import (
    DryRun,
    Force,
    HowMany,
    OnlyPath,
    chosen_history,
    located,
    naming_the_session,
    report,
)


def main(
    invocation: Invocation,
    path: OnlyPath = None,
    *,
    count: HowMany = 1,
    force: Force = False,
    dry_run: DryRun = False,
) -> None:
    """Take back the agent's latest change, and keep your own edits.

    It acts on this folder's latest session, or on --session ID, also while an editor has that open.

    Examples:
      seek undo
      seek undo -n 3
      seek undo src/app.py
    """
    history, summary = chosen_history(invocation)
    with naming_the_session(invocation, summary):
        reversal = history.undo(count, path=located(invocation, path, summary), dry_run=dry_run, force=force)
    report("Would undo" if dry_run else "Undone", reversal)
