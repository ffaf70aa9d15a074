"""The two kinds of agent: Pawl's built-in one, and any command, in the sandbox."""
