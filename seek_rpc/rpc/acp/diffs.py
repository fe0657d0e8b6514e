"""A unified diff as ACP's old and new text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from seek_rpc.workspace.diff import split_lines


class Hunk(NamedTuple):
    start: int  # In the old text, from 0.
    old: list[str]
    new: list[str]


def hunks_of(diff: str) -> Iterator[Hunk]:
    pieces = re.split(r"(?m)^@@ -(\d+).*\n", diff)
    for start, body in zip(pieces[1::2], pieces[2::2], strict=True):
        lines = split_lines(body.replace("\n\\ No newline at end of file\n", "\0\n"))
        old, new = ([line[1:].removesuffix("\0\n") for line in lines if line[0] != other] for other in "+-")
        yield Hunk(int(start) - bool(old), old, new)


def sides(hunks: list[Hunk], before: str | None) -> list[tuple[str, str]]:
    """The whole file before and after, if the hunks fit `before`. Else each hunk's own lines."""
    lines = split_lines(before or "")
    if before is None or any(lines[hunk.start : hunk.start + len(hunk.old)] != hunk.old for hunk in hunks):
        return [("".join(hunk.old), "".join(hunk.new)) for hunk in hunks]
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.start + len(hunk.old)] = hunk.new
    return [(before, "".join(lines))] if hunks else []
