"""The MCP client. Only `link` and `program` import the SDK, which takes a second."""
