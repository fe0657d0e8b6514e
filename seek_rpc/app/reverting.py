"""The log follows the journal. An undo is committed there, by any process, and copied here."""

from seek_rpc.agent.scribe import Scribe
from seek_rpc.checkpoints.history import History
from seek_rpc.core.items import Notice
from seek_rpc.sessions.records import Reverted
from seek_rpc.sessions.transcript import new_item_id


def catch_up(scribe: Scribe, history: History) -> None:
    for operation in history.operations(after=scribe.log.state.last_operation):
        moves_conversation = operation.rewinds_to is not None or operation.reverses is not None
        if not moves_conversation:
            told = (
                f"[Files changed by the user] {operation.description} Read them again before you edit them."
            )
        elif operation.rewinds_to is not None and not operation.touched_files:
            told = (
                "[Conversation rewound] Later turns were taken out, but files keep what those turns changed."
            )
        else:
            told = None  # The conversation and the files agree again.
        notice = Notice(id=new_item_id(), turn=scribe.turn, text=operation.description)
        scribe.record(
            Reverted(
                operation=operation.number,
                rewinds_to=operation.rewinds_to,
                reverses=operation.reverses,
                text=told,
                item=notice,
            )
        )
