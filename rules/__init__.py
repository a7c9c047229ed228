"""Rule descriptions and library tables, shipped as `cudaidxlint.rules`."""
