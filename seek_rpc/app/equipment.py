"""The wiring: the tools and the briefing of one conversation."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from attrs import frozen

from seek_rpc.agent.briefing import Briefing
from seek_rpc.agent.loop import Agent
from seek_rpc.agent.pipeline import Pipeline
from seek_rpc.agent.prompt import SYSTEM_PROMPT
from seek_rpc.agent.recall import Recall, memory_index
from seek_rpc.agent.recording import Recorder
from seek_rpc.agent.scribe import Scribe
from seek_rpc.agent.skills import Skills, UseSkill
from seek_rpc.agent.toolbox import Toolbox
from seek_rpc.agent.trust import Trust
from seek_rpc.app.servers import Servers
from seek_rpc.app.settings import Settings
from seek_rpc.checkpoints.history import History
from seek_rpc.checkpoints.project import ProjectStore
from seek_rpc.core.clock import timestamp
from seek_rpc.core.session import Mode
from seek_rpc.core.tool import Tool
from seek_rpc.sessions.log import SessionLog
from seek_rpc.sessions.memory import Memory
from seek_rpc.sessions.records import Answered, Record, Said, TurnBegan
from seek_rpc.sessions.store import SessionStore
from seek_rpc.tools.builtin import ToolEnvironment, builtin_tools
from seek_rpc.workspace.files import read_user_text


@frozen
class Surroundings:
    """What a session shares with its subagents."""

    tools: ToolEnvironment
    checkpoints: ProjectStore
    history: History
    trust: Trust
    memory: Memory
    skills: Skills
    servers: Servers
    store: SessionStore
    custom_prompt: str | None


class Equipment:
    def __init__(
        self,
        around: Surroundings,
        mode: Callable[[], Mode],
        own_tools: Sequence[Tool[Any]] = (),
        past: Iterable[Record | None] = (),
    ) -> None:
        seen = (record.saw for record in past if isinstance(record, Answered) and record.saw)
        self._around, self._mode = around, mode
        self._toolbox = Toolbox(
            [*builtin_tools(around.tools, seen), Recall(around.memory), UseSkill(around.skills), *own_tools],
            around.servers.tools,
        )
        indexes = {
            "project memory": lambda: memory_index(around.memory),
            "list of skills": around.skills.index,
        }
        self._briefing = Briefing(
            around.tools.workspace, mode, around.tools.keys, around.custom_prompt, indexes
        )

    def log_prompt(self, log: SessionLog, said: Said) -> None:
        log.append(TurnBegan(turn=said.item.turn, at=timestamp()))
        self._briefing.begin_turn(log)
        log.append(said)

    def agent(self, owner: Scribe) -> Agent:
        """`owner` is the session whose turn the changes belong to."""
        around, tools = self._around, self._around.tools
        recorder = Recorder(around.history, owner)
        pipeline = Pipeline(
            self._toolbox,
            tools.workspace,
            self._mode,
            around.trust,
            recorder,
            tools.editor,
            tools.keys,
            self._briefing.visit,
        )
        return Agent(self._briefing, pipeline)


def custom_prompt(settings: Settings) -> str | None:
    own, addendum = settings.options.system_prompt_file, settings.options.system_prompt_addendum_file
    if not own and not addendum:
        return None
    parts = [read_user_text(own) if own else SYSTEM_PROMPT, read_user_text(addendum) if addendum else ""]
    return "\n\n".join(filter(None, map(str.strip, parts))) or None
