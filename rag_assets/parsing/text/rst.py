"""Reads reStructuredText, by way of the HTML that docutils makes of it. It includes no other file."""

import re
from dataclasses import replace
from itertools import dropwhile
from textwrap import dedent
from typing import ClassVar

from docutils import nodes
from docutils.core import publish_doctree, publish_from_doctree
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
_OUTSIDE = re.compile(r"\s*\.\. (?:include|raw)::")
_CODE = ("code", "code-block", "sourcecode", "doctest", "testcode", "math")
_CHANGES = {"versionadded": "Added in", "versionchanged": "Changed in", "deprecated": "Deprecated since"}
_OPTION = re.compile(r"\s+:[\w-]+:")


class _AsText(Directive):
    """Stands in for the directives of Sphinx and its extensions, whose content docutils would drop."""

    has_content: ClassVar[bool] = True

    def run(self) -> list[nodes.Node]:
        if self.name in _CODE:
            lines = dropwhile(lambda line: _OPTION.match(line) or not line.strip(), self.block_text.split("\n")[1:])
            argument = self.block_text.partition("::")[2].partition("\n")[0].strip() * (self.name == "math")
            return [nodes.literal_block(text=argument + dedent("\n".join(lines)))]
        if self.name in _CHANGES and self.content:
            self.content[0] = f"{_CHANGES[self.name]} {self.content[0]}"
        self.state.nested_parse(self.content, self.content_offset, holder := nodes.container())
        return [holder]


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "text")
    source = decode(data, options)
    named = {name.lower() for name in _DIRECTIVE.findall(source)}
    for name in (named - en.directives.keys()).union(_CODE, ["class"]):
        directives.register_directive(name, _AsText)
    source = _ROLE.sub(lambda role: role[0] if role[1] in en.roles else f"``{role[2].strip()}``", source)
    tree = publish_doctree(source, settings_overrides=_SETTINGS)
    for error in list(tree.findall(nodes.system_message)):  # what docutils could not read is kept as it was written
        written = [block for block in error.findall(nodes.literal_block) if not _OUTSIDE.match(block.astext())]
        error.parent.replace(error, written)
    page = publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS).decode()
    document = html_document(page[page.index("<body") :])
    included = "The files that it includes were not read with it. Those in the folder are indexed by themselves."
    return replace(document, warnings=[*document.warnings, *[included] * bool(named & {"include", "literalinclude"})])
