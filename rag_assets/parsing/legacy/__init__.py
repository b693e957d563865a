"""Reads the formats from before Office 2007: DOC, PPT, XLS and RTF."""
