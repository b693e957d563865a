"""Parses and embeds in batches, on this machine or on a cluster."""
