"""The tools that every session has."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import frozen

from seek_rpc.core.host import Editor
from seek_rpc.core.keys import KnownKeys
from seek_rpc.core.tool import Sighting, Tool
from seek_rpc.tools.bash import Bash
from seek_rpc.tools.documents import Documents
from seek_rpc.tools.edit import Edit
from seek_rpc.tools.grep import Grep
from seek_rpc.tools.job import JobTool
from seek_rpc.tools.jobs import Jobs
from seek_rpc.tools.list_dir import ListDir
from seek_rpc.tools.read import Read
from seek_rpc.tools.write import Write
from seek_rpc.workspace.paths import Workspace
from seek_rpc.workspace.survey import Surveyor


@frozen
class ToolEnvironment:
    workspace: Workspace
    editor: Editor
    keys: KnownKeys
    environ: Mapping[str, str]
    jobs: Jobs
    sandbox: bool = False  # Whether to use one, where there is one.
    uncovered: Surveyor | None = None  # Without it, only read-only commands are sandboxed.


def builtin_tools(environment: ToolEnvironment, seen: Iterable[Sighting] = ()) -> list[Tool[Any]]:
    """For one session: they remember what its model has seen."""
    workspace, keys, environ = environment.workspace, environment.keys, environment.environ
    documents = Documents(workspace, environment.editor, seen)
    return [
        Read(documents, keys),
        Write(documents),
        Edit(documents, keys),
        Bash(workspace, keys, environ, environment.jobs, environment.sandbox, environment.uncovered),
        Grep(workspace, keys, environ),
        ListDir(workspace),
        JobTool(environment.jobs),
    ]
