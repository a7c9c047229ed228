"""Runs a Triton kernel alone at a witness, before and after its fix."""
