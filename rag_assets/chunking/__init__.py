"""Cuts a parsed document into spans."""
