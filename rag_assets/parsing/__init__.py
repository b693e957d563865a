"""From a file's bytes to text with structure."""
