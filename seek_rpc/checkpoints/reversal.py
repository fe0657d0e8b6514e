"""Undo, redo and restore: each chooses what to take back, plans it, and commits one operation."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from seek_rpc.checkpoints import images
from seek_rpc.checkpoints.apply import transact
from seek_rpc.checkpoints.images import Delta, Deltas, Image, is_file, is_in_git, is_unseen, lookup, parents
from seek_rpc.checkpoints.ledger import CONVERSATION, Ledger
from seek_rpc.checkpoints.plan import Plan
from seek_rpc.checkpoints.records import Record, deltas_in
from seek_rpc.checkpoints.store import Store, token
from seek_rpc.core.changes import Reversal, Skipped
from seek_rpc.core.errors import SeekError
from seek_rpc.core.host import Editor

if TYPE_CHECKING:
    from seek_rpc.checkpoints.mirror import Mirror
    from seek_rpc.checkpoints.review import FileReview

Wanted = Callable[[str], bool] | None  # A filter for paths.

LOST = "its earlier bytes were only in git, which no longer has them"
VERBS = {"add": "put back", "update": "changed", "delete": "removed"}


def narrowed(paths: Iterable[str], wanted: Wanted) -> list[str]:
    """The wanted paths, with the folders that came or went with them."""
    every = list(paths)
    if wanted is None:
        return every
    chosen = {path for path in every if wanted(path)}
    chosen.update(folder for path in list(chosen) for folder in parents(path))
    return [path for path in every if path in chosen]


class Reverser:
    """One operation, from its choice to its commit. Needs `keeping` and `exclusive` throughout."""

    def __init__(self, store: Store, session_id: str, editor: Editor, ledger: Ledger, force: bool) -> None:
        self._store, self._session_id, self._ledger, self._force = store, session_id, ledger, force
        self._plan = Plan(store, editor, force)
        self._marks: list[tuple[str, str, Delta | None, Delta | None]] = []
        self._left: dict[str, str] = {}
        self._lost: set[str] = set()
        self._fields: Record = {}
        self._summary = ""
        self._detail = ""

    def undo(self, count: int, turn: int | None, change_id: str | None, wanted: Wanted) -> None:
        ledger = self._ledger
        if turn is not None:
            ledger.require_whole_since(turn)
        candidates = list(ledger.select(turn, change_id))
        if turn is not None and not candidates:
            raise ledger.lacks(
                "not_found", f"Turn {turn} changed no files. List the changes to see which did."
            )
        bare, chosen = turn is None and change_id is None, []
        # To name both a turn and a file is to ask for that file, whoever may have written it.
        for allow_uncertain in (change_id is not None, *([True] if wanted and not bare else [])):
            self._left.clear()
            if chosen := self._choose(candidates, count if bare else None, wanted, allow_uncertain):
                break
        if not chosen:
            message = "There is nothing to undo."
            if self._left:
                message += f" Left alone: {images.some_of(self._left)} ({next(iter(self._left.values()))})."
            raise ledger.lacks("nothing_to_do", message, self._left)
        self._take_back(chosen)
        turns = sorted({change["turn"] for change, _ in chosen})
        self._summary = f"Undid changes of turn{'s' * (len(turns) > 1)} {images.some_of(map(str, turns))}"

    def reject(self, reviews: Iterable["FileReview"], hunk_id: str) -> None:
        found = (
            (review, hunk, edit) for review in reviews for hunk, edit in review.hunks if hunk.id == hunk_id
        )
        match next(found, None):
            case None:
                message = (
                    f"There is no hunk {hunk_id!r}. Give the same turn, change and path as for its diff."
                )
                raise self._ledger.lacks("not_found", message)
            case (review, hunk, _) if hunk.undone:
                raise SeekError("nothing_to_do", "That hunk has been undone already.", [review.path])
            case (review, hunk, edit):
                step, standing = review.rejection(edit)
                edited = all(one.change["source"] == "edit" for one in review.steps)
                self._plan.revert(review.path, [step], keep_links=edited)
                for one, rest in zip(review.steps, standing, strict=True):
                    if rest != one.standing:
                        self._marks.append((one.change["id"], review.path, one.standing, rest))
                    for folder, delta in self._ledger.remaining(one.change).items() if None in step else ():
                        if review.path.startswith(f"{folder}/"):
                            self._plan.revert(folder, [delta])
                            self._marks.append((one.change["id"], folder, delta, None))
                last = hunk.new_start + hunk.new_lines - 1
                place = (
                    f"lines {hunk.new_start}-{last}" if last > hunk.new_start else f"line {hunk.new_start}"
                )
                self._summary = f"Undid one hunk of {review.path}, at {place}, and kept the rest"
                lines = [line if len(line) < 200 else f"{line[0]}…" for line in hunk.diff.split("\n")[:-1]]
                self._detail = "\n".join(
                    ["\nThis edit is no longer in the file:", *lines[:20], *["…"][: len(lines) > 20]]
                )

    def restore(self, turn: int) -> None:
        self._ledger.require_whole_since(turn)
        self._take_back(self._choose(self._since(turn), None, None, allow_uncertain=False))
        self._summary = f"Restored the files to before turn {turn}"

    def restore_everything(
        self, turn: int, views: list[tuple["Mirror", dict[str, Image], dict[str, Image]]], despite_loss: bool
    ) -> None:
        """`views` holds each mirror with what the checkpoint had and what is there now."""
        self._ledger.require_whole_since(turn)
        self._force = despite_loss  # The plan is forced either way.
        targets: dict[str, Image | None] = {}
        for mirror, then, now in views:
            differing = sorted({path for path, _ in then.items() ^ now.items()})
            copies = mirror.copy_out_of_git([then.get(path) for path in differing])
            for path in differing:
                old, new = lookup(then, path), lookup(now, path)
                if is_unseen(old) or (is_unseen(new) and (old is None or path in now)):
                    if hidden := next(filter(is_unseen, (then.get(path), now.get(path))), None):
                        self._left[mirror.prefix + path] = images.reason_of(hidden)
                else:
                    targets[mirror.prefix + path] = copies.get(old or "", old)
        self._plan.expect(targets)

        def covered(name: str) -> bool:
            seen = ((mirror.own_path(name), then, now) for mirror, then, now in views)
            return name in targets or any(
                path
                and path.partition("/")[0] != ".git"
                and not is_unseen(lookup(then, path) or lookup(now, path))
                for path, then, now in seen
            )

        # Edits to files that the checkpoint doesn't cover are taken back as by any restore.
        chosen = self._choose(self._since(turn), None, None, allow_uncertain=True)
        self._take_back(chosen, covered)
        for mirror, then, _ in views:  # An edit to a buffer may never have reached the disk.
            for name in {name for _, deltas in chosen for name in deltas if covered(name)} - targets.keys():
                if (own := mirror.own_path(name)) and is_file(then.get(own)):
                    targets[name] = self._plan.disk.image(name)
        for path, image in targets.items():
            if is_in_git(image):
                self._lost.add(path)
            else:
                self._plan.put(path, image)
        self._summary = f"Restored every file, whoever had changed it, to before turn {turn}"

    def rewind(self, turn: int, latest_turn: int) -> None:
        self._fields |= {"rewinds_to": turn, "latest_turn": latest_turn}
        rewound = f"ewound the conversation to before turn {turn}"
        self._summary = (
            f"{self._summary}, and r{rewound}"
            if self._summary
            else f"R{rewound}, and left the files as they were"
        )

    def leave(self, path: str, reason: str) -> None:
        self._left[path] = reason

    def redo(self, count: int, wanted: Wanted, latest_turn: int) -> None:
        chosen: list[tuple[Record, set[str]]] = []
        for operation, pending in reversed(self._ledger.redoable.values()):
            paths = set(narrowed(pending - {CONVERSATION}, wanted)) if wanted else pending
            if paths and len(chosen) < count:
                chosen.append((operation, paths))
        if not chosen:
            raise self._ledger.lacks("nothing_to_do", "There is nothing to redo.")
        self._plan.expect({path for _, paths in chosen for path in paths})
        reverses = []
        for operation, paths in chosen:
            if CONVERSATION in paths and latest_turn <= operation["latest_turn"]:
                reverses.append(operation["number"])
            elif CONVERSATION in paths:
                message = "The conversation has gone on since it was rewound, so it can't be put back."
                if not self._force:
                    raise SeekError("conflict", f"{message} Use force to redo the files alone.")
                self._left["."] = message
            for path, delta in deltas_in(operation).items():
                if path in paths:
                    self._plan.revert(path, [delta], keep_links=path in operation.get("in_place", ()))
            self._marks += [(c, path, new, old) for c, path, old, new in operation["marks"] if path in paths]
        self._fields["redoes"] = [(operation["number"], sorted(paths)) for operation, paths in chosen]
        self._fields |= {"reverses": reverses} if reverses else {}
        self._summary = "Redid what had been undone" + ", and put the conversation back" * bool(reverses)

    def conclude(self, dry_run: bool) -> Reversal:
        plan = self._plan
        if self._lost and not self._force:
            names = images.some_of(sorted(self._lost))
            message = f"A command destroyed what only git held of {names}. Use force to take back the rest."
            raise SeekError("store_damaged", message, sorted(self._lost))
        self._left |= dict.fromkeys(self._lost, LOST)
        writes = plan.writes()
        plan.refuse_conflicts()
        files = images.listed(writes)
        if dry_run:
            for path, (_, after) in writes.items():
                if images.is_stored(after):
                    self._store.blobs.read(after, path)  # So that a preview fails where the real thing would.
        elif writes or self._marks or self._fields:
            named = images.some_of((f"{file.path} ({VERBS[file.kind]})" for file in files), 30)
            transact(self._store, self._session_id, plan, writes, self._record(writes, named))
        left = tuple(Skipped(path, reason) for path, reason in sorted(self._left.items()))
        return Reversal(
            files, left or None, "rewinds_to" in self._fields or "reverses" in self._fields or None
        )

    def _record(self, writes: Deltas, named: str) -> Record:
        # From the clock, so that numbers grow even if the journal is lost. Each rewind redone takes one.
        number = max(self._ledger.last_number + 1, int(time.time() * 1000)) + len(
            self._fields.get("reverses", ())
        )
        record = {"type": "operation", "id": token(), "number": number, "at": time.time(), **self._fields}
        record |= {"description": f"{self._summary}{': ' * bool(named)}{named}.{self._detail}"}
        record |= {"touched_files": bool(writes), "files": writes, "marks": self._marks}
        sets = {
            "spared": self._plan.spared,
            "in_place": self._plan.in_place,
            "overwrote": self._plan.overwritten,
        }
        return record | {name: sorted(paths) for name, paths in sets.items() if paths}

    def _since(self, turn: int) -> list[Record]:
        return [change for change in self._ledger.changes.values() if change["turn"] >= turn]

    def _choose(
        self, candidates: list[Record], count: int | None, wanted: Wanted, allow_uncertain: bool
    ) -> list[tuple[Record, Deltas]]:
        """The newest changes of which something remains, oldest first."""
        chosen: list[tuple[Record, Deltas]] = []
        for change in reversed(candidates):
            if len(chosen) == count:
                break
            remaining = self._ledger.remaining(change)
            if not (deltas := {path: remaining[path] for path in narrowed(remaining, wanted)}):
                continue
            if change.get("uncertain") and not allow_uncertain:
                reason = f"someone else may have changed it: undo change {change['id']} to take it back"
                self._left |= {file.path: reason for file in images.listed(deltas)}
            else:
                chosen.append((change, deltas))
                self._left |= {
                    p: why for p, why in change.get("unseen", {}).items() if not wanted or wanted(p)
                }
        return chosen[::-1]

    def _take_back(
        self, chosen: list[tuple[Record, Deltas]], settled: Callable[[str], bool] = lambda _: False
    ) -> None:
        """Paths that are `settled` get their bytes some other way, and are only marked as undone."""
        steps: dict[str, list[Delta]] = {}
        by_command: set[str] = set()
        for change, deltas in chosen:
            for path, delta in deltas.items():
                self._marks.append((change["id"], path, delta, None))
                steps.setdefault(path, []).append(delta)
            by_command.update(deltas if change["source"] != "edit" else ())
        self._plan.expect(steps)
        for path, path_steps in steps.items():
            if settled(path):
                continue
            if any(is_in_git(image) for delta in path_steps for image in delta):
                self._lost.add(path)
            else:
                # An edit keeps hard links. A command may have made them, and writing through would spread.
                self._plan.revert(path, path_steps, keep_links=path not in by_command)
        for folder in self._ledger.spared.intersection(up for path in steps for up in parents(path)):
            if folder not in steps and not settled(folder):
                self._plan.drop_if_empty(folder)
