"""From a parsed document to spans."""
