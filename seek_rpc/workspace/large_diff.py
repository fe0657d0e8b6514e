"""The diff of a small change in a large text, without splitting all of it into lines."""

import re

from seek_rpc.workspace.diff import CONTEXT, unified

STEP = 65_536


def unified_large(path: str, before: str | None, after: str) -> str:
    """As `unified`, which is given only the stretch that differs and some lines around it."""
    if before is None or len(before) < 4 * STEP:
        return unified(path, before, after)
    shortest = min(len(before), len(after))
    head = tail = 0
    while head + STEP <= shortest and before[head : head + STEP] == after[head : head + STEP]:
        head += STEP
    while (
        head + tail + STEP <= shortest
        and before[-tail - STEP : -tail or None] == after[-tail - STEP : -tail or None]
    ):
        tail += STEP
    end = len(before) - tail
    for _ in range(CONTEXT + 1):
        head = before.rfind("\n", 0, max(head - 1, 0)) + 1
        end = before.find("\n", end) + 1 or len(before)
    skipped = sum(before.count("\n", start, min(start + STEP, head)) for start in range(0, head, STEP))
    diff = unified(path, before[head:end], after[head : end + len(after) - len(before)])
    return re.sub(
        r"(?m)^@@ -(\d+)(\S*) \+(\d+)",
        lambda header: f"@@ -{int(header[1]) + skipped}{header[2]} +{int(header[3]) + skipped}",
        diff,
    )
