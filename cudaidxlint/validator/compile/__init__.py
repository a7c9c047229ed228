"""From the text of a case to something that runs."""
