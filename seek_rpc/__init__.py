"""seek: a coding agent for editors, with exact undo and sessions that always resume."""

__version__ = "0.1.0"
