"""One run: what to analyse, the workers, the cache, and applying fixes to disk."""
