"""Executes the IR over symbolic values, and records what the checks read."""
