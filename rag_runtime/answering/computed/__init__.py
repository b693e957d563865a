"""Answers that are worked out from a whole table or from all the documents, and not quoted from a few passages."""
