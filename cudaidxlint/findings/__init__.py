"""The finding, suppressions and the baseline."""
