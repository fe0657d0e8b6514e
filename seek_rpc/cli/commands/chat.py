"""`seek` alone."""

from seek_rpc.cli.help import show_overview
from seek_rpc.cli.invocation import Invocation


def main(invocation: Invocation) -> None:
    show_overview()
