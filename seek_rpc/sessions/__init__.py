"""The session log, its projections, the index and project memory."""
