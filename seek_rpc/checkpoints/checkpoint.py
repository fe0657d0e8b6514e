"""A turn's checkpoint: the mirrors as they are now, with the turn's own changes laid back over them."""

from collections.abc import Mapping

from seek_rpc.checkpoints import images
from seek_rpc.checkpoints.git import REFS, GitError
from seek_rpc.checkpoints.images import Image, is_unseen, lookup
from seek_rpc.checkpoints.ledger import without_git
from seek_rpc.checkpoints.mirror import Mirror
from seek_rpc.checkpoints.records import Record
from seek_rpc.checkpoints.tree import GIT_FOLDER

MOST_SKIPPED = 200


def fill(
    checkpoint: Record, mirror: Mirror, earlier: Mapping[str, Image | None], session_id: str | None
) -> None:
    """Add one mirror to the record. Needs its lock. With no `session_id`, git is left as it is."""
    overrides = {
        path: image
        for name, image in earlier.items()
        if (path := mirror.own_path(name)) and _is_covered(mirror, path) and mirror.images.get(path) != image
    }
    if mirror.prefix not in checkpoint["snapshots"]:
        checkpoint["snapshots"][mirror.prefix] = mirror.snapshot(overrides)
    state = mirror.images.copy()
    for path, image in overrides.items():
        if image is None:
            state.pop(path, None)
        else:
            state[path] = image
    hidden = sorted((path.count("/"), path) for path, image in state.items() if ":?" in image)
    skipped = [
        [mirror.prefix + p, why] for _, p in hidden if (why := images.reason_of(state[p])) != GIT_FOLDER
    ]
    checkpoint["skipped"] += skipped[:MOST_SKIPPED]
    if len(skipped) > MOST_SKIPPED:
        checkpoint["skipped"].append(
            [mirror.prefix or ".", f"{len(skipped) - MOST_SKIPPED} more paths like these"]
        )
    if mirror.prefix or mirror.repo is None:
        return
    if mirror.repo.is_destroyed():
        checkpoint |= without_git(checkpoint)
    elif session_id:
        ref = f"{REFS}/{session_id}/{checkpoint['turn']}"
        try:
            mirror.repo.commit(state, ref, f"seek: before turn {checkpoint['turn']}\n")
            checkpoint["ref"] = ref
        except GitError as error:
            checkpoint["skipped"].append([".git", f"no commit was made: {error.message}"])


def _is_covered(mirror: Mirror, path: str) -> bool:
    """An edit may have reached into a folder that the mirror doesn't see."""
    in_git = path == ".git" or path.startswith(".git/")
    return not in_git and (path in mirror.images or not is_unseen(lookup(mirror.images, path)))
