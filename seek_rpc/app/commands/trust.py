"""The slash command about what the user has allowed in a project."""

from seek_rpc.app.commands.table import Commands

commands = Commands()
