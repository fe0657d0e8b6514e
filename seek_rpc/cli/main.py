"""The `seek` command: it picks a subcommand, runs it, and turns what goes wrong into one line."""

import gc
import sys
from collections.abc import Coroutine

from seek_rpc import __version__

INTERRUPTED = 130
PIPE_CLOSED = 141


def main() -> int:
    gc.disable()  # Imports make many objects and no garbage.
    try:
        status = _explained(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        from seek_rpc.cli.output import err, out

        out.silence()
        err.silence()
        status = PIPE_CLOSED
    gc.freeze()  # Or exiting would spend time on collecting.
    return status


def _explained(words: list[str]) -> int:
    from seek_rpc.cli.output import complain
    from seek_rpc.cli.parsing import Misuse
    from seek_rpc.core.errors import SeekError, explain

    try:
        return _run(words) or 0
    except BrokenPipeError:
        raise
    except (SeekError, OSError) as error:
        complain((explain(error) or SeekError("io_error", str(error))).message)
        return 2 if isinstance(error, Misuse) else 1


def _run(words: list[str]) -> int | None:
    from seek_rpc.cli import parsing
    from seek_rpc.cli.output import out

    words = parsing.respelled(["--help", *words[1:]] if words[:1] == ["help"] else words)
    flags = parsing.flags_in(words)
    if flags & {"--version", "-V"}:
        out.line(f"seek {__version__}")
        return 0
    chosen = parsing.choose(words)
    if flags & {"--help", "-h"}:
        from seek_rpc.cli.help import show_help

        show_help(chosen)
        return 0
    if chosen.command is None:
        raise parsing.Misuse(f"{chosen.title} needs one of: {', '.join(chosen.actions)}.")
    invocation, values = parsing.parse(chosen, chosen.command)
    gc.freeze()
    gc.enable()
    try:
        result = chosen.command(invocation, **values)
        if isinstance(result, Coroutine):
            from seek_rpc.cli.looping import on_a_loop

            result = on_a_loop(result)
        status: int | None = result
        return status
    finally:
        invocation.close()
