"""Offers an index as a retriever to other frameworks. Each module needs the extra of its name."""
