"""EPUB: its chapters, in the order of its spine."""

import posixpath
from urllib.parse import unquote
from zipfile import ZipFile

from rag_assets.parsing.archive import open_archive, parse_xml
from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.markup.parts import Part, assemble
from rag_assets.parsing.markup.web.page import decode_page, read_page
from rag_runtime.document import ParsedDocument

_ENCRYPTION = "META-INF/encryption.xml"


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    with open_archive(data, "EPUB") as archive:
        package_path = parse_xml(archive.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
        package = parse_xml(archive.read(package_path))
        paths = {
            item.get("id"): posixpath.normpath(posixpath.join(posixpath.dirname(package_path), unquote(href)))
            for item in package.iterfind("{*}manifest/{*}item")
            if (href := item.get("href"))
        }
        spine = dict.fromkeys(paths.get(entry.get("idref"), "") for entry in package.iterfind("{*}spine/{*}itemref"))
        if _encrypted(archive).intersection(spine):  # fonts alone are often scrambled in books without DRM
            raise UnreadableFileError("It is protected by DRM. Get a copy without DRM from its publisher.")
        names = set(archive.namelist())
        parts: list[Part] = []
        warnings, has_pictures = [], False
        for number, path in enumerate(spine, 1):
            if path not in names:
                warnings.append(f"Section {number} of {len(spine)} is missing. Download the book again.")
                continue
            try:
                page = read_page(decode_page(archive.read(path), options))
            except UnreadableFileError as error:
                warnings.append(f"Section {number} of {len(spine)} was not read. {error}")
            else:
                parts += page.parts
                warnings += page.warnings
                has_pictures |= page.has_pictures
        return assemble(parts, package.findtext(".//{*}title") or "", warnings, has_pictures=has_pictures)


def _encrypted(archive: ZipFile) -> set[str]:
    if _ENCRYPTION not in archive.namelist():
        return set()
    references = parse_xml(archive.read(_ENCRYPTION)).iter("{*}CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}
