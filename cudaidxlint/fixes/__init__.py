"""Edits that mend findings, and applying them safely."""
