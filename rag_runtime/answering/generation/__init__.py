"""Answers that an LLM writes, and the checks on them."""
