"""Headings and table headers as short labels, without Markdown's marks."""

import re

_HEADING_MARKS = re.compile(r"^#{1,6}\s+|\s+#+$|\n[=-]+$|\*\*|`|\]\([^)\s]*\)|\[(?=[^\[\]]*\]\()")
_DASH_LINE = re.compile(r"^[|: -]+$", re.MULTILINE)


def heading_text(source: str) -> str:
    return " ".join(_HEADING_MARKS.sub("", source).split())


def header_text(source: str) -> str:
    return " ".join(_DASH_LINE.sub("", source).split()).strip("| ")
