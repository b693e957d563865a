"""Opens a document beside the page, at a citation or from its start."""
