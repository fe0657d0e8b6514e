"""The service that every front end calls, and the wiring beneath it."""
