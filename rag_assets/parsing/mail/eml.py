"""Reads a message in the internet's own format."""

import email
import mimetypes
from collections.abc import Iterator
from contextlib import suppress
from email import policy
from email.message import EmailMessage
from html import escape
from typing import Any

from rag_assets.parsing.attachments import Attachment
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.decoding import decode
from rag_assets.parsing.mail.letters import Letter, mail_document
from rag_assets.parsing.signatures import mislabelled, refuse_other_formats
from rag_runtime.document import ParsedDocument

MOST_PARTS = 10_000
_SIGNATURES = ("pkcs7-signature", "x-pkcs7-signature", "pgp-signature")
_ENCRYPTED = ("encrypted", "pkcs7-mime", "x-pkcs7-mime")


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    refuse_other_formats(data, "text")
    letter = read_letter(data.removeprefix(b"\xef\xbb\xbf").lstrip(), options)
    if not (letter.subject or letter.sender or letter.recipients or letter.date):
        raise mislabelled("text or data of another kind", "an e-mail")
    return mail_document([letter], options)


def read_letter(data: bytes, options: ParseOptions) -> Letter:
    if data.count(b"\n--") > 10 * MOST_PARTS or data.count(b"\nContent-Type") > MOST_PARTS:
        raise UnreadableFileError(f"It has more than the limit of {MOST_PARTS:,} parts. Split it.")
    message = email.message_from_bytes(data, policy=policy.default)
    recipients = ", ".join(filter(None, (_header(message, name) for name in ("to", "cc"))))
    date = getattr(message["date"], "datetime", None)
    letter = Letter(_header(message, "subject"), _header(message, "from"), recipients, date)
    if message.get_content_subtype() in _ENCRYPTED:
        letter.warnings.append(
            "A message is encrypted, or wrapped in a signature. Save it again from your mail program."
        )
        return letter
    if any("CloseBoundary" in type(defect).__name__ for defect in message.defects):
        letter.warnings.append("A message is cut off. Save it again.")
    texts: list[tuple[bool, str]] = []
    for part in _leaves(message):
        kind, name = part.get_content_type(), part.get_filename()
        if kind == "message/rfc822":
            title = _header(part.get_payload(0), "subject") or "message"
            letter.attachments.append(Attachment(f"{title}.eml", part.get_payload(0).as_bytes(policy=policy.compat32)))
        elif kind in ("text/plain", "text/html") and not name and not part.is_attachment():
            texts.append((kind == "text/html", _text(part, options)))
        elif kind.startswith("image/") and not part.is_attachment():
            letter.pictures.append(part.get_payload(decode=True) or b"")
        elif part.get_content_subtype() not in _SIGNATURES:
            name = name or f"untitled{mimetypes.guess_extension(kind) or ''}"
            letter.attachments.append(Attachment(name, part.get_payload(decode=True) or b""))
    # Apple Mail cuts a body into parts, around each attachment.
    letter.is_html = any(is_html for is_html, _ in texts)
    letter.body = "\n\n".join(text if is_html == letter.is_html else _as_html(text) for is_html, text in texts)
    return letter


def _leaves(part: Any) -> Iterator[Any]:
    """Yields the parts that a mail program shows. Of alternatives, that is the last one that it can."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children = part.get_payload()
    if part.get_content_subtype() == "alternative":
        shown = [one for one in children if one.is_multipart() or one.get_content_subtype() in ("plain", "html")]
        children = shown[-1:]
    for child in children:
        yield from _leaves(child)


def _header(message: EmailMessage, name: str) -> str:
    with suppress(ValueError, IndexError, AttributeError):  # the parser trips on some malformed addresses
        return str(message[name] or "")
    return next(str(value) for key, value in message.raw_items() if key.lower() == name)


def _text(part: Any, options: ParseOptions) -> str:
    data = part.get_payload(decode=True) or b""
    with suppress(LookupError, UnicodeError):  # the character set is unstated, unknown or wrong
        return str(data.decode(part.get_content_charset("")))
    return decode(data, options)


def _as_html(text: str) -> str:
    return "".join(f"<p>{escape(paragraph)}</p>" for paragraph in text.split("\n\n"))
