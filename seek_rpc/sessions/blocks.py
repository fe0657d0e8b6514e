"""Items as titled blocks of text: what exports and the command line show of them."""

from typing import Literal, assert_never

from attrs import frozen

from seek_rpc.core import codec, items
from seek_rpc.core.items import Item

Style = Literal["prompt", "answer", "thought", "note", "output", "diff"]
MARKS = {"pending": " ", "in_progress": "~", "completed": "x"}


@frozen
class Block:
    style: Style
    title: str
    text: str


def block_of(item: Item) -> Block:
    match item:
        case items.UserMessage():
            attached = "".join(f"\n[attached: {name}]" for name in item.attachments or ())
            return Block("prompt", "Steering" if item.steering else f"Turn {item.turn}", item.text + attached)
        case items.AgentMessage():
            return Block("answer", "seek", item.text)
        case items.Reasoning():
            return Block("thought", "Reasoning", item.text)
        case items.CommandExecution():
            ending = f" (exit {item.exit_code})" if item.exit_code else _unless_completed(item.status)
            return Block("output", f"$ {item.command}{ending}", item.aggregated_output)
        case items.FileChange():
            title = ", ".join(f"{change.kind.capitalize()} {change.path}" for change in item.changes)
            text = item.error or "".join(change.diff for change in item.changes)
            return Block("output" if item.error else "diff", title + _unless_completed(item.status), text)
        case items.ToolCall():
            title = f"{item.tool} {codec.dumps(item.arguments)[:200]}{_unless_completed(item.status)}"
            return Block("output", title, item.result or "")
        case items.TodoList():
            return Block(
                "output", "To do", "\n".join(f"[{MARKS[todo.status]}] {todo.text}" for todo in item.items)
            )
        case items.Subagent():
            return Block(
                "thought", f"Subagent{_unless_completed(item.status)}", f"{item.task}\n\n{item.result or ''}"
            )
        case items.Compaction():
            return Block(
                "thought", f"Compaction{_unless_completed(item.status)}", item.summary or item.error or ""
            )
        case items.Review():
            return Block("output", "Review", "\n\n".join([item.summary, *map(_finding, item.findings)]))
        case items.Notice():
            return Block("note", item.level.capitalize(), item.text)
        case _:
            assert_never(item)


def _unless_completed(status: str) -> str:
    return "" if status == "completed" else f" ({status.replace('_', ' ')})"


def _finding(finding: items.Finding) -> str:
    place = f"{finding.file}:{finding.line}" if finding.line else finding.file
    lines = [f"{place}: {finding.severity}: {finding.title}", finding.detail, finding.suggestion]
    return "\n".join(filter(None, lines))
