"""Reads a trace, and says of each step that it is proved, reported or undecided."""
