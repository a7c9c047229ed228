"""Source to the IR, with one package for each language."""
