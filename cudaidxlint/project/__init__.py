"""The files to lint, their settings, the cache and the worker processes."""
