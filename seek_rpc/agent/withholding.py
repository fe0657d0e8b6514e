"""The forms in which calls that touch a secret file are stored. The model sees them whole until a resume."""

from attrs import evolve

from seek_rpc.core import codec
from seek_rpc.core.items import CommandExecution, FileChange, Item, ToolCall
from seek_rpc.core.messages import Call
from seek_rpc.sessions.records import Answered
from seek_rpc.sessions.transcript import arguments_of

WITHHELD = "[withheld: this involves a secret file]"


def _path_alone(arguments: dict[str, object]) -> dict[str, object]:
    return {name: value if name == "path" else WITHHELD for name, value in arguments.items()}


def withheld_call(call: Call) -> Call:
    return evolve(call, arguments=codec.dumps(_path_alone(arguments_of(call) or {})))


def withheld_answer(answer: Answered) -> Answered:
    return evolve(answer, text=WITHHELD, item=_withheld_item(answer.item))


def _withheld_item(item: Item) -> Item:
    match item:
        case CommandExecution():
            return evolve(item, command=WITHHELD, aggregated_output=WITHHELD)
        case ToolCall():
            return evolve(item, arguments=_path_alone(item.arguments), result=WITHHELD)
        case FileChange(error=str()):
            return evolve(item, error=WITHHELD)
    return item
