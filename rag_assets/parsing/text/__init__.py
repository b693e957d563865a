"""Reads the formats that people write in a text editor: prose, data and source code."""
