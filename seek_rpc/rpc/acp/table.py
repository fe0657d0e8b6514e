"""The whole protocol, in one table."""

from seek_rpc.rpc.acp import prompts, sessions
from seek_rpc.rpc.table import Table

TABLE = Table(sections=(sessions.section, prompts.section))
