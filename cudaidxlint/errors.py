"""The one exception that users are meant to see."""


class LintError(Exception):
    """The linter cannot do its job. The message is one line that names the cause."""
