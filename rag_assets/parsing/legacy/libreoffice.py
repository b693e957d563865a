"""Reads DOC and PPT by having LibreOffice save them as DOCX and PPTX."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.formats import FORMATS
from rag_assets.parsing.legacy.disguises import real_format
from rag_assets.parsing.scratch import scratch_folder
from rag_runtime.document import ParsedDocument

PROGRAM = "soffice"
TIMEOUT = 300
_FILTERS = {"doc": "MS Word 97", "ppt": "MS PowerPoint 97"}  # else it would read a damaged file as plain text
_PROVIDERS = "ucb.Configuration/ContentProviders/Local/SecondaryKeys/Office/ProviderData"
# It fetches the pictures that a document links to, whatever its security settings say. So its providers of HTTP,
# WebDAV, FTP, CMIS and GIO are given addresses that nothing has.
_SAFE = {
    **{
        f"{_PROVIDERS}/Provider{name}": {"URLTemplate": f"none{name}"}
        for name in (3, 4, "4a", 6, 12, "12a", "12b", 43, 999)
    },
    "Office.Common/Security/Scripting": {"BlockUntrustedRefererLinks": "true", "DisableMacrosExecution": "true"},
}
_SETTINGS = "".join(
    f'<item oor:path="/org.openoffice.{path}">'
    f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
    for path, values in _SAFE.items()
    for name, value in values.items()
)


def parse(data: bytes, options: ParseOptions) -> ParsedDocument:
    name = options.format
    if other := real_format(data, name):
        return other.parse(data, options)
    if not shutil.which(PROGRAM):
        remedy = (
            f"LibreOffice is needed for .{name} files. Install it so that {PROGRAM} is on the PATH "
            f"(apt install libreoffice) and index again, or save the file as .{name}x."
        )
        return ParsedDocument("", warnings=[remedy], awaits=[PROGRAM])
    with scratch_folder() as folder:
        (folder / f"file.{name}").write_bytes(data)
        _convert(folder, name)
        if not (converted := folder / f"file.{name}x").exists():
            raise UnreadableFileError(
                "LibreOffice could not open it. It is cut off, damaged or locked with a password, or LibreOffice "
                f"lacks Writer or Impress. Save it as .{name}x."
            )
        return FORMATS[f".{name}x"].parse(converted.read_bytes(), options)


def _convert(folder: Path, name: str) -> None:
    # A profile of its own keeps it apart from the user's open windows, and from other files being converted.
    (folder / "profile/user").mkdir(parents=True)
    (folder / "profile/user/registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{_SETTINGS}</oor:items>'
    )
    command = [PROGRAM, f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless", "--norestore"]
    command += [f"--infilter={_FILTERS[name]}", "--convert-to", f"{name}x", f"file.{name}"]
    quiet, environment = subprocess.DEVNULL, os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    ) as process:
        try:
            process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            raise UnreadableFileError(f"LibreOffice took over {TIMEOUT} s for it. Save it as .{name}x.") from None
        finally:
            with suppress(ProcessLookupError):  # the command is a script, which starts the program
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
