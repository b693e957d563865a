"""Which of a folder's files are read, and when they are read again."""

import os
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from unicodedata import normalize

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from rag_assets.parsing.formats import FORMATS
from rag_assets.releases.plan import plan
from tests.parsing.format_samples import OPENING, SAMPLES, converted, parse, saved
from tests.parsing.test_mail import letter
from tests.parsing.test_visible_text import screenshot
from tests.project import OWLS, ROOT


def reasons(summary):
    return {failure.document: failure.reason for failure in summary.failures}


def test_a_repository_does_not_fill_the_index(project):
    kept = [
        "app/main.js",
        "app/package.json",
        "docs/secrets.md",
        "secrets.txt",
        "vendor/contract.txt",
        "app/target/notes.md",
    ]
    listed = {
        "app/package-lock.json": "lock file",
        "app/poetry.lock": "lock file",
        "app/site.min.js": "minified",
        "app/node_modules/": "vendored",
        "app/dist/": "what a build made",
        "vendor/lib.go": "vendored",
        "app/credentials.json": "credentials",
        "app/Prod.Secrets.yml": "credentials",
        "id_ed25519": "credentials",
        "tls.pem": "credentials",
    }
    for name in [*kept, *listed]:
        project.put(name + "README.md" * name.endswith("/"), '"Some text."')
    project.put(".ragignore", "!app/target/\n!credentials.json\n")
    found = reasons(project.index())
    assert sorted(project.documents()) == sorted(kept) and found.keys() == listed.keys()
    assert all(reason in found[name] for name, reason in listed.items())


@pytest.mark.parametrize("stored, typed", [("NFD", "NFC"), ("NFC", "NFD")])
def test_names_match_however_their_accents_are_stored(project, stored, typed):
    for folder in ("Privé", "Région"):
        project.put(normalize(stored, f"{folder}/owls.txt"), OWLS + folder)
    project.put(".ragignore", normalize(typed, "Privé/"))
    project.index()
    assert project.documents() == [normalize(stored, "Région/owls.txt")]
    for where in ({"folder": normalize(typed, "Région")}, {"path": {"prefix": normalize(typed, "Région/")}}):
        assert len(project.open().search("owls", where=where)) == 1


def test_a_doc_is_listed_with_the_remedy_until_libreoffice_is_there(project, monkeypatch):
    project.write(owls=OWLS)
    project.put("survey.doc", SAMPLES["doc"]())
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.devnull)
        assert "apt install libreoffice" in reasons(project.index())["survey.doc"]
    assert project.index().parsed == 1 and OPENING in project.open().text("survey.doc")


def test_libreoffice_fetches_nothing_that_a_document_links_to():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_OPTIONS = do_PROPFIND = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        file = docx.Document()
        file.add_paragraph(OPENING)
        (blip,) = file.add_picture(screenshot())._inline.xpath(".//a:blip")
        address = f"http://127.0.0.1:{server.server_port}/seen.png"
        del blip.attrib[qn("r:embed")]
        blip.set(qn("r:link"), file.part.relate_to(address, RELATIONSHIP_TYPE.IMAGE, is_external=True))
        data = converted(saved(file), "docx", "doc")
        assert address.encode() in data
        asked.clear()
        assert parse(".doc", data).text == OPENING and asked == []
        server.shutdown()


def test_only_the_files_whose_reader_changed_are_parsed_again(project, monkeypatch):
    project.write(owls=OWLS)
    project.put("notes.md", OWLS)
    project.put("mail.eml", letter(notes_md=b"# Notes").as_bytes())
    project.index()
    for extension in (".md", ".markdown"):
        monkeypatch.setitem(FORMATS, extension, replace(FORMATS[extension], version=99))
    assert project.index().parsed == 2  # with the message, which may have such a file attached


def test_a_released_store_no_longer_limits_text_to_one_code_page(project):
    shutil.unpack_archive(ROOT / "tests/fixtures/store-format-1.zip", project.path)
    assert project.store.served().contents.settings["encodings"] == ["cp1252"]
    assert plan(project.request()).settings.encodings == ()


def test_an_encoding_that_was_asked_for_is_remembered(project):
    project.write(owls=OWLS)
    project.index(encodings="cp1252")
    assert plan(project.request()).settings.encodings == ("windows-1252",)
    assert plan(project.request(encodings="any")).settings.encodings == ()


def test_the_sidecar_of_an_ignored_file_is_not_read_as_a_document(project):
    project.write(owls=OWLS, pay="Private.")
    project.put("pay.txt.metadata.json", '{"title": "Pay of the harbour master"}')
    project.put(".ragignore", "pay.txt")
    assert "sidecar" in reasons(project.index())["pay.txt.metadata.json"] and project.documents() == ["owls.txt"]
