"""`seek run`, and `seek -p`."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated, Literal, NoReturn

from attrs import evolve

from seek_rpc.app.session import TurnRequest
from seek_rpc.app.settings import read_json_object
from seek_rpc.cli.declaration import Flag
from seek_rpc.cli.headless import Run, Start, reporting
from seek_rpc.cli.invocation import Invocation
from seek_rpc.cli.looping import on_a_loop
from seek_rpc.cli.parsing import Misuse
from seek_rpc.cli.results import Kind, Work, parse_request
from seek_rpc.core.errors import SeekError
from seek_rpc.core.session import ImagePart, Input, TextPart
from seek_rpc.workspace.text import UTF8, marked_encoding

LARGEST_INPUT = 64 * 2**20
Events = Annotated[bool, "Print events as JSON lines, in place of the answer"]
ResultFile = Annotated[str | None, "Write how it ended to this file, as JSON", Flag(metavar="FILE")]


def main(
    invocation: Invocation,
    task: Annotated[Sequence[str], "What to do; - reads it from stdin"] = (),
    *,
    json: Events = False,
    output_schema: Annotated[str | None, "The answer is JSON of this schema", Flag(metavar="FILE")] = None,
    image: Annotated[Sequence[str], "Attach an image; may repeat", Flag(metavar="FILE")] = (),
    result_file: ResultFile = None,
    kind: Annotated[Kind | None, "review is the same as `seek review`"] = None,
    input_format: Annotated[Literal["text", "json"], "json reads a request from stdin"] = "text",
) -> None:
    """Run one task. The answer goes to stdout, and progress to stderr.

    The status is 0 only if the turn completed. With no terminal to ask on, what needs approval is denied.

    Examples:
      seek run "Fix the failing test"
      git diff | seek run --plan -
      seek --continue -p "Now add a test for it"
    """
    with reporting(result_file) as result:
        if input_format == "json":
            if task:
                _refuse("a task and --input-format json")
            request = parse_request(_standard_input())
            if kind and request.kind and kind != request.kind:
                _refuse(f"--kind {kind} and a request of the kind {request.kind}")
            work, kind, result.request_id = request.input, kind or request.kind, request.request_id
            steps = invocation.flags.max_steps or request.limits.max_steps
            invocation.flags = evolve(invocation.flags, max_steps=steps)
        else:
            work = Work(_standard_input() if list(task) == ["-"] else _from_arguments(task))
        if kind == "review":
            result.kind = kind
            if task or image or output_schema:
                _refuse("--kind review and a task, an image or a schema")
            start = reviewing(work.base)
        else:
            start = _prompting(work.task or "", image, output_schema)
        on_a_loop(Run(invocation, result, json, kind == "review" or output_schema is not None).run(start))


def reviewing(base: str | None) -> Start:
    from seek_rpc.app.review import start_review

    return lambda session: start_review(session, base)


def _prompting(task: str, images: Sequence[str], schema_file: str | None) -> Start:
    if not task.strip():
        raise Misuse('There is no task. Give one, as in: seek run "Fix the failing test"')
    schema = None if schema_file is None else read_json_object(schema_file)
    pictures = [ImagePart(path=os.path.abspath(os.path.expanduser(name))) for name in images]
    given: Input = (TextPart(text=task), *pictures) if pictures else task
    return lambda session: session.start_turn(TurnRequest(given, schema))


def _refuse(these: str) -> NoReturn:
    raise Misuse(f"You gave {these}, which don't go together. Leave one out.")


def _from_arguments(words: Sequence[str]) -> str:
    """Under an ASCII locale, Python hands over UTF-8 as escaped bytes."""
    return " ".join(words).encode(errors="surrogateescape").decode(errors="replace")


def _standard_input() -> str:
    data = sys.stdin.buffer.read(LARGEST_INPUT + 1) if sys.stdin else b""
    if len(data) > LARGEST_INPUT:
        raise SeekError("too_large", "Standard input is over 64 MiB. Save it to a file, and name that.")
    encoding = marked_encoding(data) or UTF8
    return data.removeprefix(encoding.bom).decode(encoding.name, "replace").replace("\r\n", "\n").strip("\n")
