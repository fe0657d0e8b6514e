"""Whether one simple command only reads, and which paths it names."""

import re
from collections.abc import Callable, Sequence

from attrs import frozen

from seek_rpc.tools.shell import guards, programs
from seek_rpc.tools.shell.options import Reading, Usage, read_arguments
from seek_rpc.workspace.paths import Workspace, repository_top

_BLOB = re.compile(r"[\w./~^@\-]+(@\{\d+\})?:[^:]*")
IsFolder = Callable[[str], bool]


@frozen
class Reader:
    """A command that only reads, given that its paths are allowed and its guards are put in."""

    paths: Sequence[str] = ()
    insertions: Sequence[tuple[int, str]] = ()  # Text, and how many words come before it.


def as_reader(words: Sequence[str], workspace: Workspace, is_folder: IsFolder) -> Reader | None:
    program, *arguments = words
    if program == "echo":
        return Reader()
    if program == "find":
        return _find(arguments)
    if program == "git":
        return _git(words, workspace)
    usage = programs.READERS.get(program)
    if usage is None or (reading := read_arguments(usage, arguments)) is None:
        return None
    paths = _paths(usage, reading)
    # BSD programs take all that follows the first operand as a file.
    first = arguments.index(reading.operands[0]) if reading.operands else len(arguments)
    also = arguments[first + 1 :] if usage.operands != "text" and program != "rg" else []
    recurses = not paths or any(map(is_folder, paths))
    guard = ""
    match program:
        case "date" if not all(operand.startswith("+") for operand in reading.operands):
            return None  # It would set the clock.
        case "uniq" if also:
            return None
        case "sed" if not (reading.operands and re.fullmatch(programs.SED_SCRIPT, reading.operands[0])):
            return None
        case "diff" if recurses:
            return None
        case "grep" | "egrep" | "fgrep" if recurses and reading.options & {"-r", "--recursive"}:
            guard = guards.for_grep(workspace)
        case "rg" if recurses:
            guard = guards.for_ripgrep(workspace)
    # After the last option, since of two filters that disagree the later wins.
    return Reader([*paths, *also], [(1 + reading.options_end, guard)] if guard else [])


def _paths(usage: Usage, reading: Reading) -> list[str]:
    if usage.operands == "text":
        return []
    no_pattern = usage.operands == "paths" or reading.options & {"-e", "--regexp", "--files"}
    return reading.operands if no_pattern else reading.operands[1:]


def _find(arguments: Sequence[str]) -> Reader | None:
    count = next((n for n, word in enumerate(arguments) if word.startswith(("-", "(", "!"))), len(arguments))
    expression = iter(arguments[count:])
    for word in expression:
        if word in programs.FIND_VALUED:
            next(expression, None)
        elif word not in programs.FIND_FLAGS:
            return None
    return Reader(arguments[:count])


def _git(words: Sequence[str], workspace: Workspace) -> Reader | None:
    start = 2 if words[1:2] == ["--no-pager"] else 1
    end = start + (2 if words[start + 1 : start + 2] == ["list"] else 1)
    subcommand = " ".join(words[start:end])
    usage = programs.GIT_READERS.get(subcommand)
    if usage is None or (reading := read_arguments(usage, words[end:])) is None:
        return None
    operands, options = _paths(usage, reading), reading.options
    if subcommand in programs.GIT_CREATORS and operands and not options & {"-l", "--list"}:
        return None
    if any(":" in operand and not _BLOB.fullmatch(operand) for operand in operands):
        return None  # Pathspec magic, a file in the index, a search or a date.
    blobs = [operand.partition(":")[2] for operand in operands if ":" in operand]
    only_blobs = subcommand == "show" and operands and len(blobs) == len(operands) and "--" not in words
    logs_patches = subcommand == "log" and bool(options & programs.GIT_PATCH_OPTIONS)
    patches = (subcommand in ("diff", "show") or logs_patches) and not only_blobs
    if patches and "--graph" in options:
        return None
    insertions = [(1, guards.GIT_SETTINGS)]
    if subcommand == "diff":
        insertions.append((0, "seek_index"))
    if patches:
        insertions += [(0, "seek_patch"), (end, "--no-ext-diff")]
    if subcommand == "grep":
        insertions.append((len(words), guards.for_git_grep(workspace)))
    # `HEAD:path` counts from the top of the repository, which may lie above the workspace.
    top = (repository_top(workspace.root) if blobs else None) or workspace.root
    return Reader([*operands, *blobs, *(str(top / blob) for blob in blobs)], insertions)
