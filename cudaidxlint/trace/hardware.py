"""The hardware's limits on a launch."""

from collections.abc import Container

MOST_BLOCKS = (2**31 - 1, 65535, 65535)
MOST_BLOCKS_IN_A_CLUSTER = 16
MOST_THREADS = 1024
HIP_THREADS = 2**32 - 1
"""On one axis of a launch."""


def most_blocks(targets: Container[str], hip_grid_max: int = 0) -> tuple[int, int, int]:
    """HIP limits y and z only by their threads, unless the call that launches has a limit of its own."""
    most = MOST_BLOCKS[1] if "cuda" in targets else hip_grid_max or MOST_BLOCKS[0]
    return MOST_BLOCKS[0], most, most


def most_threads(targets: Container[str]) -> tuple[int, int, int]:
    return MOST_THREADS, MOST_THREADS, 64 if "cuda" in targets else MOST_THREADS


MOST_SHARED_BYTES = 1 << 18
"""Of one block, on any GPU. A launch that asks for more is refused."""
