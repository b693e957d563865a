"""Draws the conclusions from the measured cells, and writes them out."""
