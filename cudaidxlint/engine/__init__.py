"""Executes the IR over symbolic values, and writes a trace."""
