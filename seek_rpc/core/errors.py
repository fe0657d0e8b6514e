"""The failures that reach a user. Each message names the cause and what to do."""

from collections.abc import Iterable
from typing import Literal

ErrorKind = Literal[
    "not_found",
    "busy",
    "locked",
    "conflict",
    "nothing_to_do",
    "no_key",
    "too_large",
    "store_damaged",
    "wrong_folder",
    "invalid",
    "unsupported",
    "io_error",
    "model_error",
]


class SeekError(Exception):
    """An expected failure. `invalid` means that the caller's own input was wrong."""

    def __init__(self, kind: ErrorKind, message: str, paths: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.message = message
        self.paths = tuple(paths)


def explain(error: BaseException) -> SeekError | None:
    """The user's view of an exception, or None if it is a bug of ours."""
    if isinstance(error, SeekError):
        return error
    if isinstance(error, OSError):
        paths = [str(error.filename)] if error.filename else []
        return SeekError("io_error", ": ".join([*paths, error.strerror or str(error)]), paths)
    if isinstance(error, UnicodeEncodeError) or (
        isinstance(error, ValueError) and "embedded null" in str(error)
    ):
        return SeekError(
            "invalid", "A path or a name holds a NUL or a lone surrogate, which no file can have."
        )
    return None
