"""Lists and hashes the documents folder, and tells who may read it."""
