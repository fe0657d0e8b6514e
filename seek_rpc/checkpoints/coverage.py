"""Tells the sandbox what the mirrors don't cover, without another scan of the disk."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from seek_rpc.checkpoints.history import typed_errors
from seek_rpc.checkpoints.images import Image, is_unseen, mode_of
from seek_rpc.checkpoints.project import ProjectStore
from seek_rpc.system.placeholders import is_placeholder
from seek_rpc.workspace.paths import PROTECTED_FOLDERS
from seek_rpc.workspace.survey import Survey, is_guarded, outermost

if TYPE_CHECKING:
    from seek_rpc.checkpoints.mirror import Mirror


class _Digest:
    """The few paths of a mirror that matter here. Only those that have changed are judged again."""

    def __init__(self) -> None:
        self.unseen: set[str] = set()
        self.guarded: set[str] = set()
        self._images: dict[str, Image] = {}

    def follow(self, mirror: "Mirror", windows_tell_all: bool) -> None:
        if not self._images:
            self._images = mirror.images.copy()
            self._judge(self._images)
        self._update(mirror, [path for window in mirror.windows.values() for path in window])
        if not windows_tell_all and mirror.images != self._images:
            self._update(mirror, mirror.differences(self._images))

    def _update(self, mirror: "Mirror", changed: Collection[str]) -> None:
        self.unseen.difference_update(changed)
        self.guarded.difference_update(changed)
        for path in changed:
            self._images.pop(path, None)
        present = {path: mirror.images[path] for path in changed if path in mirror.images}
        self._images |= present
        self._judge(present)

    def _judge(self, images: Mapping[str, Image]) -> None:
        self.unseen.update(path for path, image in images.items() if is_unseen(image))
        self.guarded.update(_guarded(images))


_digests: "WeakKeyDictionary[Mirror, _Digest]" = WeakKeyDictionary()


def uncovered(project: ProjectStore, extra_dirs: Sequence[Path], after_command: bool = False) -> Survey:
    """Blocks. Raises SeekError or OSError if the workspace can't be looked at."""
    unseen: set[str] = set()
    guarded: set[str] = set()
    recording = True
    with typed_errors(project.store), project.store.keeping():
        for top in outermost(project.workspace.root, extra_dirs):
            mirror = project.mirror("" if top == project.workspace.root else os.path.join(top, ""))
            with mirror.lock:
                if not mirror.windows:  # Opening one has brought it up to date.
                    recording = False
                    mirror.look()
                elif after_command:
                    mirror.after_command()
                digest = _digests.setdefault(mirror, _Digest())
                digest.follow(mirror, windows_tell_all=after_command and bool(mirror.windows))
                _overlook_placeholders(mirror)
                unseen.update(os.path.join(top, path) for path in digest.unseen)
                guarded.update(os.path.join(top, p) for p in (*digest.guarded, *_guarded(mirror._unread)))
    return Survey(frozenset(unseen), frozenset(guarded), os.path.realpath(project.store.folder), recording)


def _overlook_placeholders(mirror: "Mirror") -> None:
    """Beside a job they come in one window and go in another, and neither is a change to undo."""
    for window in mirror.windows.values():
        for name in window.keys() & PROTECTED_FOLDERS:
            if any(i and is_placeholder(mode_of(i)) for i in (window[name], mirror.images.get(name))):
                del window[name]


def _guarded(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if is_guarded(path[path.rfind("/") + 1 :])]
