import struct
from email.message import EmailMessage

import pytest

from rag_assets.parsing import attachments
from rag_assets.parsing.pdf import portfolios
from tests.parsing.format_samples import OPENING, SAMPLES, blocks, parse


def letter(subject="Café order", body="Send 12 crates.", **files):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Stores <Stores@example.org>", "mill@example.org", subject
    message["Date"] = "Tue, 05 Mar 2024 09:30:00 +0100"
    message.set_content(body, charset="iso-8859-1", cte="quoted-printable")
    for name, data in files.items():
        if isinstance(data, EmailMessage):
            message.add_attachment(data)
        else:
            message.add_attachment(data, "application", "octet-stream", filename=name.replace("_", "."))
    return message


def compound_file(tree):
    """Writes Microsoft's container for a tree of small streams."""
    end, none, entries = 0xFFFFFFFE, 0xFFFFFFFF, []
    sectors, table, small_sectors, small_table = [], [], [], []

    def store(data, size=512, sectors=sectors, table=table):
        first, count = len(table), -(-len(data) // size)
        sectors.append(data.ljust(size * count, b"\0"))
        table.extend([*range(first + 1, first + count), end])
        return first

    def enter(name, content, kind, following=none):
        entries.append(None)
        number, child = len(entries) - 1, none
        for inner, value in content.items() if kind != 2 else ():
            child = enter(inner, value, 1 if isinstance(value, dict) else 2, child)
        start, size = (store(content, 64, small_sectors, small_table), len(content)) if kind == 2 else (end, 0)
        if kind == 5:
            start, size = store(b"".join(small_sectors)), 64 * len(small_table)
        fields = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, none, following, child, start, size)
        entries[number] = struct.pack("<64sHBBIII36xIQ", *fields)
        return number

    enter("Root Entry", tree, 5)
    small = store(struct.pack(f"<{len(small_table)}I", *small_table).ljust(512, b"\xff"))
    directory, own = store(b"".join(entries)), len(table)
    head = struct.pack(
        "<8s16x5H6x9I",
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        62,
        3,
        0xFFFE,
        9,
        6,
        0,
        1,
        directory,
        0,
        4096,
        small,
        1,
        end,
        0,
    )
    packed = struct.pack(f"<{own + 1}I", *table, 0xFFFFFFFD).ljust(512, b"\xff")
    return (head + struct.pack("<I", own)).ljust(512, b"\xff") + b"".join(sectors) + packed


def outlook_properties(header, values):
    streams, rows = {}, b""
    for number, value in values.items():
        kind = {str: 0x1F, bytes: 0x102, int: 3}[type(value)] if number != 0x39 else 0x40
        if not isinstance(value, int):
            streams[f"__substg1.0_{number:04X}{kind:04X}"] = data = value.encode("utf-16-le") if kind == 0x1F else value
            value = len(data)
        rows += struct.pack("<HHIQ", kind, number, 6, value)
    return streams | {"__properties_version1.0": bytes(header) + rows}


def test_a_message_with_its_metadata_and_attachments():
    document = parse(".eml", letter(report_docx=SAMPLES["docx"](), song_mp3=b"ID3", id_rsa=b"key").as_bytes())
    assert document.fields == {"sender": "stores@example.org", "date": "2024-03-05", "subject": "Café order"}
    texts = [text for _, text in blocks(document)]
    assert texts[2:6] == ["Send 12 crates.", "Attachment: report.docx", "River survey", OPENING]
    assert "song.mp3 was not read" in document.warnings[0] and document.title == "Café order"


def test_the_html_body_is_the_one_that_is_shown():
    message = letter(body="Send 12 15 crates.")
    message.add_alternative("<p style='display:none'>Preview</p><p>Send <s>12</s> 15 crates.</p>", subtype="html")
    assert blocks(parse(".eml", message.as_bytes().replace(b"\n", b"\r\n")))[2:] == [("paragraph", "Send 15 crates.")]


def test_attachments_past_a_limit_are_named(monkeypatch):
    nested = letter(body="Level 5.")
    for level in (4, 3, 2, 1):
        nested = letter(body=f"Level {level}.", inner=nested)
    document = parse(".eml", nested.as_bytes())
    assert "Level 4." in document.text and "Level 5." not in document.text and "nested deeper" in document.warnings[0]
    for module in (attachments, portfolios):  # which would keep the low limit if it were first imported now
        monkeypatch.setattr(module, "LARGEST", 5)
    document = parse(".eml", letter(big_txt=b"Too long", credentials_json=b"{}", bad_pdf=b"%PDF-").as_bytes())
    for warning, reason in zip(document.warnings, ["larger than", "credentials", "damaged"], strict=True):
        assert reason in warning


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_mailbox_has_a_section_for_each_message(line_end):
    letters = [letter("First", ">From noon."), letter("Second", "Déjà paid.")]
    data = b"".join(b"From a@example.org Tue Mar  5 09:30:00 2024\n" + one.as_bytes() + b"\n" for one in letters)
    document = parse(".mbox", data.replace(b"\n", line_end))
    assert [text for _, text in blocks(document) if "Date:" not in text] == [
        "First",
        "From noon.",
        "Second",
        "Déjà paid.",
    ]
    assert document.fields["subject"] == ["First", "Second"]


def test_an_outlook_message():
    sent = (1_709_631_000 + 11_644_473_600) * 10**7
    own = {0x1A: "IPM.Note", 0x37: "Café order", 0x0C1F: "stores@example.org", 0x39: sent, 0x1000: "Send 12 crates."}
    attached = outlook_properties(8, {0x3705: 1, 0x3707: "note.txt", 0x3701: b"Use the back gate."})
    document = parse(".msg", compound_file(outlook_properties(32, own) | {"__attach_version1.0_#00000000": attached}))
    assert document.fields == {"sender": "stores@example.org", "date": "2024-03-05", "subject": "Café order"}
    assert document.text.endswith("Send 12 crates.\n\nAttachment: note.txt\n\nUse the back gate.")
