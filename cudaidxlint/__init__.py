"""A linter for CUDA and HIP index-type bugs. The names in `__all__` are its Python API."""

from cudaidxlint.version import __version__ as __version__

__all__ = ["Finding", "LintError", "Problem", "Report", "lint_paths", "lint_source"]

# Every process imports this module first, and most need none of these.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from cudaidxlint.api import Finding, LintError, Problem, Report, lint_paths, lint_source
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from cudaidxlint import api

        return getattr(api, name)
