"""`seek acp`: version 1 of the Agent Client Protocol, translated to and from the service."""
