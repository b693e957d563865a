"""Reads a message that Outlook saved."""

from oxmsg import Message

from rag_assets.parsing.attachments import Attachment
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.mail.letters import Letter, mail_document
from rag_assets.parsing.signatures import COMPOUND_FILE, mislabelled
from rag_runtime.document import ParsedDocument

_CONTENT_ID = 0x3712  # which an attachment has if the body shows it


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    if not data.startswith(COMPOUND_FILE):
        raise mislabelled("text or data of another kind", "an Outlook message")
    try:
        letter = _letter(Message.load(data))
    except (OSError, ValueError, KeyError, IndexError, AssertionError) as error:
        raise UnreadableFileError("It is cut off or damaged, or not an Outlook message. Save it again.") from error
    return mail_document([letter], options)


def _letter(message: Message) -> Letter:
    recipients = ", ".join(f"{one.name} <{one.email_address}>" for one in message.recipients)
    html = message.html_body
    letter = Letter(
        message.subject or "",
        message.sender or "",
        recipients,
        message.sent_date,
        html or message.body or "",
        bool(html),
    )
    if html is None and message.body is None:
        letter.warnings.append("Its body is empty, or only in Outlook's rich text. Save it as .eml.")
    for one in message.attachments:
        if not one.attached_by_value:
            letter.warnings.append("An Outlook item or a link that is attached to it was not read. Save it beside it.")
        elif (one.mime_type or "").startswith("image/") and one.properties.str_prop_value(_CONTENT_ID):
            letter.pictures.append(one.file_bytes or b"")
        else:
            letter.attachments.append(Attachment(one.file_name or "untitled", one.file_bytes or b""))
    return letter
