"""The command line: arguments, output for people and pipes, and the terminal chat."""
