"""The rules: each turns facts from the analysis into findings."""
