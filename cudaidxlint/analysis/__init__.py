"""Symbolic execution of the IR, proofs and witnesses."""
