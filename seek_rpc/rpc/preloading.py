"""Imports lsprotocol in about half the time. That import is most of the server's start.

attrs writes and compiles source for each of its 500 classes, in every process. Here the compiled code is
kept as Python keeps its own, in `__pycache__`. It is found by its source, so it can't go stale.
"""

import importlib.util
import marshal
import sys
from contextlib import suppress
from pathlib import Path
from types import CodeType

from seek_rpc.workspace.files import write_atomically


def preload_lsprotocol() -> None:
    maker = vars(importlib.import_module("attr._make"))  # If attrs changes, only the saving is lost.
    cache = Path(importlib.util.cache_from_source(__file__)).with_suffix(".lsprotocol")
    kept: dict[tuple[str, ...], CodeType] = {}
    used: dict[tuple[str, ...], CodeType] = {}
    with suppress(OSError, EOFError, ValueError, TypeError):
        kept = dict(marshal.loads(cache.read_bytes()))

    def compile_once(source: str, name: str, mode: str) -> CodeType:
        used[source, name, mode] = code = kept.get((source, name, mode)) or compile(source, name, mode)
        return code

    maker["compile"] = compile_once
    try:
        importlib.import_module("lsprotocol.types")
    finally:
        del maker["compile"]
    if used.keys() - kept.keys() and not sys.dont_write_bytecode:
        with suppress(OSError):
            write_atomically(cache, marshal.dumps(used))
