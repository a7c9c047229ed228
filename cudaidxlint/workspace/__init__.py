"""The project: its settings, files, include graph and library tables."""
