"""Reads the files that travel inside another: a message's attachments, and the documents of a PDF portfolio."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from rag_assets.parsing.builder import DocumentBuilder
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.exclusions import excluded_file
from rag_assets.parsing.formats import MB, UNSUPPORTED, format_of
from rag_runtime.document import ParsedDocument
from rag_runtime.file_names import printable

LARGEST = 50 * MB
MOST = 200  # in one message
DEEPEST = 3  # files within files


class Attachment(NamedTuple):
    name: str
    data: bytes
    size: int = 0  # where that is known to be past the limit, and so `data` was not unpacked


def add_attachments(builder: DocumentBuilder, attachments: Iterable[Attachment], options: ParseOptions) -> None:
    """Adds each one's text under its name. One that cannot be read is named in a warning, with the reason."""
    for count, attachment in enumerate(attachments):
        if count == MOST:
            builder.warnings.append(f"Only the first {MOST} attached files were read. Save the others beside it.")
            break
        name = printable(attachment.name.encode(errors="replace").decode())[-200:]
        try:
            document = _parsed(attachment, options)
        except UnreadableFileError as error:
            builder.warnings.append(f"Its attachment {name} was not read. {error}")
            continue
        builder.warnings += [f"Its attachment {name}: {warning}" for warning in document.warnings]
        if document.text.strip():
            builder.add("heading", f"Attachment: {name}", level=2)
        builder.add_document(document, under=2)


def _parsed(attachment: Attachment, options: ParseOptions) -> ParsedDocument:
    if max(attachment.size, len(attachment.data)) > LARGEST:
        raise UnreadableFileError(f"It is larger than the limit of {LARGEST // MB} MB. Save it in the folder.")
    if options.depth >= DEEPEST:
        raise UnreadableFileError(f"It is nested deeper than the limit of {DEEPEST}. Save it in the folder.")
    kind, reason = format_of(attachment.name), excluded_file(attachment.name)
    if reason or kind is None:
        raise UnreadableFileError(reason or UNSUPPORTED)
    try:
        return kind.parse(attachment.data, replace(options, depth=options.depth + 1))
    except (UnreadableFileError, MemoryError, ImportError):
        raise
    except Exception as error:  # a damaged file can trip a parser in any way
        raise UnreadableFileError(f"It is damaged, or not a {kind.name} file ({type(error).__name__}).") from error
