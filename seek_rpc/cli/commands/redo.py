"""`seek redo`."""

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
    """Reverse the latest undo or restore, in this folder's latest session or in --session ID.

    Examples:
      seek redo
    """
    history, summary = chosen_history(invocation)
    with naming_the_session(invocation, summary):
        reversal = history.redo(count, located(invocation, path, summary), dry_run, force, summary.turns)
    report("Would redo" if dry_run else "Redone", reversal)
