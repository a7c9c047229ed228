"""The typed intermediate representation that the front end produces and the analysis reads."""
