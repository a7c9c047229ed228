"""The HTML report: one file that needs nothing else. The template escapes everything that it is given."""
