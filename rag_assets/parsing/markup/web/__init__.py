"""Reads HTML as a browser would show it, without running scripts or fetching anything."""
