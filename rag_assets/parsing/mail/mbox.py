"""Reads a mailbox, one message at a time."""

import mailbox
import re
from collections.abc import Iterator
from contextlib import closing

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.mail.eml import read_letter
from rag_assets.parsing.mail.letters import Letter, mail_document
from rag_assets.parsing.scratch import scratch_folder
from rag_assets.parsing.signatures import mislabelled
from rag_runtime.document import ParsedDocument

MOST_MESSAGES = 100_000


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    if not data[:1000].lstrip().startswith(b"From "):
        raise mislabelled("text or data of another kind", "a mailbox")
    if data.count(b"\nFrom ") >= MOST_MESSAGES:
        raise UnreadableFileError(f"It has more than the limit of {MOST_MESSAGES:,} messages. Split it.")
    with scratch_folder() as folder:
        (folder / "mailbox").write_bytes(data)
        with closing(mailbox.mbox(folder / "mailbox", create=False)) as box:
            return mail_document(_letters(box, options), options)


def _letters(box: mailbox.mbox, options: ParseOptions) -> Iterator[Letter]:
    for key in box.iterkeys():
        try:
            yield read_letter(re.sub(rb"(?m)^>(>*From )", rb"\1", box.get_bytes(key)), options)
        except (UnreadableFileError, RecursionError):
            yield Letter("", "", "", None, warnings=[f"Message {int(key) + 1} is damaged, and was not read."])
