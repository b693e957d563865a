"""Checks the claims of a text against passages, by their words, their numbers and their meaning."""
