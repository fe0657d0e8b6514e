"""Which paths of the workspace a sandboxed command must not change, and which it must not read."""

import os
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from attrs import Factory, frozen

from seek_rpc.core.errors import SeekError
from seek_rpc.tools.sandbox.policy import BUILT, INSTALLED, TOOL_MARKS
from seek_rpc.workspace.paths import PROTECTED_FOLDERS, SECRET_FOLDERS
from seek_rpc.workspace.survey import Survey, is_guarded, is_protected

MOST_FOLDERS = 50_000
LONGEST_SEARCH = 5.0  # Seconds. The next command goes on from what this one found.
SETTLED = 1_100_000_000  # Nanoseconds after which another change gives a folder another time.


@frozen
class Inventory:
    protected: set[str] = Factory(set)  # Each `.git`, `.seek` and `.vscode`.
    uncovered: set[str] = Factory(set)
    secret: set[str] = Factory(set)  # Real paths. Also sockets and named pipes.


class _Listing(NamedTuple):
    stamp: tuple[int, int] | None
    folders: list[str]
    guarded: list[str]


class Stocktaker:
    """Checkpoints don't look into ignored folders, so this does, and lists each again only if it changed."""

    def __init__(self, tops: Sequence[Path]) -> None:
        self._tops = [os.path.join(top, "") for top in tops]
        self._listings: dict[str, _Listing] = {}

    def take(self, survey: Survey, hidden: Collection[str]) -> Inventory:
        """Raises SeekError("too_large")."""
        inventory, guarded, unsearched = Inventory(), set(survey.guarded), []
        for path in survey.uncovered:
            if self._is_installed(path) or path in hidden or not (mode := _mode(path)):
                continue
            if self._is_built(path, stat.S_ISDIR(mode)):
                guarded.update(self._list(path).guarded)  # Such as `dist/.env`.
            elif stat.S_ISDIR(mode) or stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                inventory.uncovered.add(path)
                unsearched += [path] if stat.S_ISDIR(mode) and path not in guarded else []
            else:
                inventory.secret.add(path)
        guarded.update(self._search(unsearched, hidden))
        guarded.update(top + name for top in self._tops for name in PROTECTED_FOLDERS)
        for path in guarded:
            if self._is_installed(path) or not os.path.lexists(path):
                continue
            name = os.path.basename(path)
            if is_protected(name):
                inventory.protected.add(path)
            elif os.path.isfile(path) or (name.lower() in SECRET_FOLDERS and os.path.isdir(path)):
                inventory.secret.add(os.path.realpath(path))  # A folder called `.env` is a virtualenv.
        return inventory

    def _split(self, path: str) -> tuple[str, list[str]]:
        top = next(top for top in self._tops if path.startswith(top))
        return top, path[len(top) :].split("/")

    def _is_installed(self, path: str) -> bool:
        return not INSTALLED.isdisjoint(self._split(path)[1]) or path.endswith(".egg-info")

    def _is_built(self, path: str, is_folder: bool) -> bool:
        top, names = self._split(path)
        above = (top + "/".join(names[:depth]) for depth, name in enumerate(names[:-1], 1) if name in BUILT)
        marked = any(os.path.exists(f"{folder}/{mark}") for folder in above for mark in TOOL_MARKS)
        return marked or (is_folder and names[-1] in BUILT)

    def _search(self, folders: list[str], hidden: Collection[str]) -> Iterator[str]:
        deadline = time.monotonic() + LONGEST_SEARCH
        for count, folder in enumerate(folders):  # It grows as we go.
            if count > MOST_FOLDERS or time.monotonic() > deadline:
                raise SeekError("too_large", "the ignored folders are too large to search for secret files")
            if folder not in hidden:
                listing = self._list(folder)
                folders += listing.folders
                yield from listing.guarded

    def _list(self, folder: str) -> _Listing:
        try:
            status = os.lstat(folder)
        except OSError:
            return _Listing(None, [], [])
        stamp = status.st_ino, status.st_ctime_ns
        if (known := self._listings.get(folder)) and known.stamp == stamp:
            return known
        listing = _Listing(stamp if stamp[1] < time.time_ns() - SETTLED else None, [], [])
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if is_guarded(entry.name):
                    listing.guarded.append(entry.path)
                if entry.is_dir(follow_symlinks=False) and not (
                    entry.name in INSTALLED or is_protected(entry.name)
                ):
                    listing.folders.append(entry.path)
        self._listings[folder] = listing
        return listing


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0
