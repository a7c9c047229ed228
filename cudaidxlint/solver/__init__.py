"""Mathematics only: terms, intervals, proofs and the search for witnesses. It knows nothing of C++ syntax."""
