"""The methods about what the user has allowed in a project."""

from seek_rpc.rpc.table import Section

section = Section("Trust")
