"""Whether the outside tools that parsing needs are on this machine. Idle runs ask, so this imports little."""

import os
import re
import shutil
import subprocess
from functools import lru_cache
from pathlib import Path

TESSERACT = "tesseract"


def require_pdf_parser(name: str) -> None:
    """Raises RagError where the parser cannot run. For docling that loads its models, which takes seconds."""
    if name == "docling":
        from rag_assets.parsing.pdf.docling_pipeline import load_converter

        load_converter()


def is_available(tool: str) -> bool:
    """`tool` is a program's name, or one that `ocr_tool` made."""
    program, _, languages = tool.partition(":")
    if program != TESSERACT:
        return shutil.which(tool) is not None
    return missing_languages(languages) == []


def ocr_tool(languages: str) -> str:
    return f"{TESSERACT}:{'+'.join(language_names(languages))}"


def language_names(languages: str) -> list[str]:
    return re.findall(r"[^+,\s]+", languages)


def missing_languages(languages: str) -> list[str] | None:
    """None where there is no working Tesseract."""
    if not (program := shutil.which(TESSERACT)):
        return None
    try:
        folder = _language_folder(program, Path(program).stat().st_mtime_ns, os.environ.get("TESSDATA_PREFIX"))
        if folder:
            return [name for name in language_names(languages) if not (folder / f"{name}.traineddata").is_file()]
        installed = ask_tesseract("--list-langs").splitlines()  # before version 5, it does not name its folder
    except (OSError, subprocess.SubprocessError):
        return None
    return [name for name in language_names(languages) if name not in installed]


def ask_tesseract(flag: str) -> str:
    return subprocess.run([TESSERACT, flag], capture_output=True, errors="replace", check=True, timeout=30).stdout


@lru_cache(maxsize=4)
def _language_folder(*installation: object) -> Path | None:
    """Remembered for each installation, so that a thousand waiting scans do not start a thousand processes."""
    named = re.search(r'"(.+)"', ask_tesseract("--list-langs"))
    return Path(named[1]) if named else None
