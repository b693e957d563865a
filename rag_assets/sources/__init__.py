"""Lists and reads the places that documents come from, and their rules on who may read what."""
