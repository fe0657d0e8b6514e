"""Line diffs in near-linear time. They are minimal while the changed region is of ordinary size."""

import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import AnyStr, NamedTuple

CONTEXT = 3
STRIDE = 1 << 16
WINDOW = 2000  # The exact algorithm is quadratic, so it gets about this many lines a side.


class Edit(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def split_lines(text: AnyStr) -> list[AnyStr]:
    """Lines with their endings. Only a line feed ends one."""
    if isinstance(text, bytes):
        return io.BytesIO(text).readlines()
    return io.StringIO(text, newline="\n").readlines()


def differing_lines(*texts: AnyStr, context: int = 0) -> tuple[int, int, list[list[AnyStr]]]:
    """How long a start and an end the texts share, and the lines of each between the two.

    Splitting is most of what a small change to a huge file would cost.
    """
    first, shortest = texts[0], min(map(len, texts))
    head = tail = 0
    while head + STRIDE <= shortest and len({text[head : head + STRIDE] for text in texts}) == 1:
        head += STRIDE
    while (
        head + tail + STRIDE <= shortest
        and len({text[-tail - STRIDE : len(text) - tail] for text in texts}) == 1
    ):
        tail += STRIDE
    # Back to whole lines, with plenty to spare as context.
    before = split_lines(first[max(0, head - 2 * STRIDE) : head])
    after = split_lines(first[len(first) - tail : len(first) - tail + 2 * STRIDE])
    head = head - sum(map(len, before[1:])) if len(before) > context + 2 else 0
    tail = tail - sum(map(len, after[:-1])) if len(after) > context + 2 else 0
    return head, tail, [split_lines(text[head : len(text) - tail]) for text in texts]


def edits(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> list[Edit]:
    """In order, with at least one unchanged line between any two."""
    region = _trimmed(old, new, Edit(0, len(old), 0, len(new)))
    found: list[Edit] = []
    for gap in [region] if _is_small(region) else _between_unique_lines(old, new, region):
        for edit in _by_windows(old, new, gap):
            if found and found[-1].old_end == edit.old_start:
                found[-1] = found[-1]._replace(old_end=edit.old_end, new_end=edit.new_end)
            else:
                found.append(edit)
    return found


def unified(path: str, before: str | None, after: str | None) -> str:
    """None stands for a file that does not exist. Empty if nothing changed."""
    if before == after:
        return ""
    head, _, (old, new) = differing_lines(before or "", after or "", context=CONTEXT)
    skipped = (before or "").count("\n", 0, head)
    out = [
        "--- /dev/null\n" if before is None else f"--- {_header_name('a', path)}\n",
        "+++ /dev/null\n" if after is None else f"+++ {_header_name('b', path)}\n",
    ]
    for group in _groups(edits(old, new)):
        first, last = group[0], group[-1]
        lead, trail = min(CONTEXT, first.old_start), min(CONTEXT, len(old) - last.old_end)
        position = first.old_start - lead
        old_range = _range(skipped + position, skipped + last.old_end + trail)
        new_range = _range(skipped + first.new_start - lead, skipped + last.new_end + trail)
        out.append(f"@@ -{old_range} +{new_range} @@\n")
        for edit in group:
            out += marked(" ", old[position : edit.old_start]), changed_lines(old, new, edit)
            position = edit.old_end
        out.append(marked(" ", old[position : position + trail]))
    return "".join(out)


def changed_lines(old: Sequence[str], new: Sequence[str], edit: Edit) -> str:
    return marked("-", old[edit.old_start : edit.old_end]) + marked("+", new[edit.new_start : edit.new_end])


def marked(sign: str, lines: Sequence[str]) -> str:
    if not lines:
        return ""
    return sign + sign.join(lines) + ("" if lines[-1].endswith("\n") else "\n\\ No newline at end of file\n")


def _header_name(side: str, path: str) -> str:
    """Quoted as git does, if the name could otherwise pass for a line of the diff."""
    name = f"{side}/{path.removeprefix('/')}"
    escaped = name.translate({9: "\\t", 10: "\\n", 13: "\\r", 34: '\\"', 92: "\\\\"})
    return name if escaped == name else f'"{escaped}"'


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _groups(found: list[Edit]) -> list[list[Edit]]:
    groups: list[list[Edit]] = []
    for edit in found:
        if not groups or edit.old_start - groups[-1][-1].old_end > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(edit)
    return groups


def _is_small(region: Edit) -> bool:
    return (region.old_end - region.old_start) * (region.new_end - region.new_start) <= 4 * WINDOW * WINDOW


def _trimmed(old: Sequence[AnyStr], new: Sequence[AnyStr], region: Edit) -> Edit:
    """Less the lines that both sides start and end with. Slices compare far faster than a loop."""
    i, old_end, j, new_end = region
    for step in (1024, 32, 1):
        while step <= min(old_end - i, new_end - j) and old[i : i + step] == new[j : j + step]:
            i, j = i + step, j + step
    for step in (1024, 32, 1):
        while (
            step <= min(old_end - i, new_end - j)
            and old[old_end - step : old_end] == new[new_end - step : new_end]
        ):
            old_end, new_end = old_end - step, new_end - step
    return Edit(i, old_end, j, new_end)


def _between_unique_lines(old: Sequence[AnyStr], new: Sequence[AnyStr], region: Edit) -> Iterator[Edit]:
    """The gaps around the longest ordered run of lines that occur once on each side."""
    i, old_end, j, new_end = region
    old_counts, new_counts = Counter(old[i:old_end]), Counter(new[j:new_end])
    place = {line: at for at, line in enumerate(old[i:old_end], i) if old_counts[line] == 1}
    pairs = [(place[x], at) for at, x in enumerate(new[j:new_end], j) if x in place and new_counts[x] == 1]
    for old_at, new_at in _longest_rising(pairs):
        if old_at > i or new_at > j:
            yield Edit(i, old_at, j, new_at)
        i, j = old_at + 1, new_at + 1
    yield Edit(i, old_end, j, new_end)


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    smallest_ends: list[int] = []
    lengths = []
    for value, _ in pairs:
        if not smallest_ends or value > smallest_ends[-1]:
            lengths.append(len(smallest_ends))
            smallest_ends.append(value)
        else:
            lengths.append(length := bisect_left(smallest_ends, value))
            smallest_ends[length] = value
    run, wanted = [], len(smallest_ends) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def _by_windows(old: Sequence[AnyStr], new: Sequence[AnyStr], region: Edit) -> Iterator[Edit]:
    while not _is_small(region := _trimmed(old, new, region)):
        i, old_end, j, new_end = region
        window = Edit(i, min(i + WINDOW, old_end), j, min(j + WINDOW, new_end))
        # The window's far edge cuts matches short, so only its near half is believed.
        for edit in _exact(old, new, window):
            if edit.old_start - i + edit.new_start - j > WINDOW:
                region = Edit(edit.old_start, old_end, edit.new_start, new_end)
                break
            yield edit
            region = Edit(edit.old_end, old_end, edit.new_end, new_end)
    yield from _exact(old, new, region)


def _exact(old: Sequence[AnyStr], new: Sequence[AnyStr], region: Edit) -> Iterator[Edit]:
    i, old_end, j, new_end = region
    numbers = {line: number for number, line in enumerate(old[i:old_end])}
    if not numbers.keys().isdisjoint(new[j:new_end]):
        from rapidfuzz.distance import LCSseq

        # Numbers, since rapidfuzz would compare lines by their hashes alone.
        left = [numbers[line] for line in old[i:old_end]]
        right = [numbers.get(line, len(left)) for line in new[j:new_end]]
        for block in LCSseq.editops(left, right).as_matching_blocks():
            old_at, new_at = region.old_start + block.a, region.new_start + block.b
            if old_at > i or new_at > j:
                yield Edit(i, old_at, j, new_at)
            i, j = old_at + block.size, new_at + block.size
    if i < old_end or j < new_end:
        yield Edit(i, old_end, j, new_end)
