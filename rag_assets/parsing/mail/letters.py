"""Writes messages as one document: each under its subject, with who sent it and when, and then its attachments."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import getaddresses

from rag_assets.parsing.attachments import Attachment, add_attachments
from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import without_blobs
from rag_assets.parsing.jobs import MOST_CHARACTERS
from rag_assets.parsing.text.plain_text import paragraphs
from rag_runtime.document import FieldValue, ParsedDocument

MOST_VALUES = 1000  # of a mailbox's field


@dataclass
class Letter:
    subject: str
    sender: str
    recipients: str
    date: datetime | None
    body: str = ""
    is_html: bool = False
    attachments: list[Attachment] = field(default_factory=list)
    pictures: list[bytes] = field(default_factory=list)  # that are shown within the body
    warnings: list[str] = field(default_factory=list)


def mail_document(letters: Iterable[Letter], options: ParseOptions) -> ParsedDocument:
    """Returns the text, with `sender`, `date` and `subject` as fields. A mailbox has a list for each."""
    builder = DocumentBuilder()
    values: dict[str, dict[str, None]] = {"sender": {}, "date": {}, "subject": {}}
    for letter in letters:
        subject = _one_line(letter.subject)
        builder.add("heading", subject or "(no subject)", level=1)
        when = f"{letter.date:%d %B %Y, %H:%M}".lstrip("0") if letter.date else ""
        lines = {"From": letter.sender, "To": letter.recipients, "Date": when}
        builder.add("paragraph", "\n".join(f"{name}: {_one_line(text)}" for name, text in lines.items() if text))
        _add_body(builder, letter, options)
        add_attachments(builder, letter.attachments, options)
        if builder.length > MOST_CHARACTERS:
            raise UnreadableFileError(f"It holds more than the limit of {MOST_CHARACTERS:,} characters. Split it.")
        address = "".join(address for _, address in getaddresses([_one_line(letter.sender)])[:1])
        own = (
            address.lower() if "@" in address else _one_line(letter.sender),
            f"{letter.date:%F}" if letter.date else "",
        )
        for found, value in zip(values.values(), (*own, subject), strict=True):
            found |= {value: None} if value and len(found) < MOST_VALUES else {}
    is_mailbox = options.format == "mbox"
    fields: dict[str, FieldValue] = {
        name: list(found) if is_mailbox else next(iter(found)) for name, found in values.items() if found
    }
    return builder.build(title="" if is_mailbox else str(fields.get("subject", "")), fields=fields)


def _add_body(builder: DocumentBuilder, letter: Letter, options: ParseOptions) -> None:
    builder.warnings += letter.warnings
    if letter.is_html:
        from rag_assets.parsing.markup.web.page import html_document  # docling takes seconds to import

        page = html_document(letter.body)
        builder.add_document(page, under=1)
        builder.warnings += page.warnings if page.text else []
    else:
        text = without_blobs(letter.body.encode(errors="replace").decode().replace("\r\n", "\n"))
        for block in paragraphs(text, 0, len(text)):
            builder.add("paragraph", text[block.start : block.end])
    if letter.pictures:
        from rag_assets.parsing.ocr.screenshots import read_picture_files

        for picture in read_picture_files(builder, options, letter.pictures).values():
            builder.add_document(picture)


def _one_line(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())
