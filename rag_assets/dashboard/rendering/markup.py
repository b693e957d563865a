"""Renders templates, which escape every value. That is the only way for anyone's text to reach the page.

Streamlit reads labels, captions, expanders and alerts as Markdown, which loads images, so they get constants only.
"""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from rag_runtime import RagError, Settings
from rag_runtime.file_names import printable
from rag_runtime.store.reader import Store

STYLE = Path(__file__).with_name("style.css")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def action(*parts: object) -> Markup:
    """Returns the attribute that makes an element ask for one of the actions in actions.py."""
    return Markup('data-action="{}"').format(json.dumps(parts))


def _escaped(value: object) -> Markup:
    """Turns line breaks into entities, since `st.html` strips the indentation of lines."""
    return Markup(str(escape(value)).replace("\n", "&#10;"))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_escaped,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"action": action, "counted": counted, "printable": printable}


def rendered(template: str, **values: Any) -> str:
    page = _TEMPLATES.get_template(f"{template}.html").render(values)
    return re.sub(r"[\ud800-\udfff]", "\ufffd", page)


def show(template: str, **values: Any) -> None:
    st.html(rendered(template, **values))


def aside(text: str) -> None:
    show("notice", text=text, kind="aside")


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except RagError as error:
        show("notice", text=str(error), kind="error")


def next_step(reason: str, command: str, store: Store) -> None:
    if store.folder != Path(Settings.model_fields["store"].default).resolve():
        command += f" --store {shlex.quote(str(store))}"
    show("next_step", reason=reason, command=command)
