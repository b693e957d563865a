"""Decides whether a reply is answered, unsure or refused."""
