"""The hardware's limits on a launch."""

from collections.abc import Container

MOST_BLOCKS = (2**31 - 1, 65535, 65535)
MOST_THREADS = 1024
HIP_THREADS = 2**32 - 1
"""On one axis of a launch."""


def most_threads(targets: Container[str]) -> tuple[int, int, int]:
    return MOST_THREADS, MOST_THREADS, 64 if "cuda" in targets else MOST_THREADS
