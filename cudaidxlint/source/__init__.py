"""Text, places and tokens."""
