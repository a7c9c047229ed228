"""One module per report format. They only render."""
