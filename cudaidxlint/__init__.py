"""A linter for CUDA and HIP index-type bugs."""

__version__ = "0.1.0"
