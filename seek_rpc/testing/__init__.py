"""A strict scripted model and a small host, for the demo and for tests."""
