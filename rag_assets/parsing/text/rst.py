"""Reads reStructuredText, by way of the HTML that docutils makes of it. It includes no other file."""

import re
from dataclasses import replace
from textwrap import dedent
from typing import ClassVar

from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives
from docutils.parsers.rst.languages import en

from rag_assets.parsing.contract import ParseOptions
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.markup.web.page import html_document
from rag_assets.parsing.signatures import refuse_other_formats
from rag_runtime.document import ParsedDocument

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "embed_stylesheet": False,
    "syntax_highlight": "none",
    "doctitle_xform": False,
    "initial_header_level": 1,
    "math_output": "latex",
    "line_length_limit": 1_000_000,
}
_DIRECTIVE = re.compile(r"^ *\.\. +([\w:.+-]+?) ?::(?: |$)", re.MULTILINE)
_ROLE = re.compile(r":([\w.+-]++(?::[\w.+-]++)?):`~?([^`<]+?)(?: ?<[^`<>]*>)?`")
_CODE = ("code", "code-block", "sourcecode", "doctest", "testcode")


class _AsText(Directive):  # type: ignore[misc]
    """Stands in for the directives of Sphinx and its extensions, whose content docutils would drop."""

    has_content: ClassVar[bool] = True

    def run(self) -> list[nodes.Node]:
        if self.name in _CODE:
            head, _, rest = self.block_text.partition("\n\n")
            return [nodes.literal_block(text=dedent(rest or head.partition("\n")[2]))]
        self.state.nested_parse(self.content, self.content_offset, holder := nodes.container())
        return [holder]


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "text")
    source = decode(data, options)
    named = {name.lower() for name in _DIRECTIVE.findall(source)}
    for name in (named - en.directives.keys()).union(_CODE):
        directives.register_directive(name, _AsText)
    source = _ROLE.sub(lambda role: role[0] if role[1] in en.roles else f"``{role[2].strip()}``", source)
    document = html_document(publish_parts(source, writer="html5", settings_overrides=_SETTINGS)["body"])
    included = "The files that it includes were not read with it. Those in the folder are indexed by themselves."
    return replace(document, warnings=[*document.warnings, *[included] * bool(named & {"include", "literalinclude"})])
