"""Describes all in a machine that a batch's result depends on. Only machines that agree share work."""

import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

from rag_assets.fingerprints import fingerprint
from rag_assets.parsing.tools import ask_tesseract, is_available

_SOURCES = (
    "rag_assets/workers/**/*.py",
    "rag_assets/parsing/**/*.py",
    "rag_runtime/document.py",
    "rag_runtime/inference/**/*.py",
)
_LIBRARIES = (
    *("beautifulsoup4", "chardet", "cssselect2", "docling-core", "docling-slim", "docutils", "lxml", "markdown-it-py"),
    *("nbformat", "odfdo", "openpyxl", "pillow", "pygments", "pymupdf", "python-docx", "python-oxmsg", "python-pptx"),
    *("striprtf", "tokenizers", "xlrd"),
)


@cache
def installation() -> dict[str, str]:
    import onnxruntime  # its package has another name on a machine with a GPU

    root = Path(__file__).parents[3]
    sources = [path.read_text("utf-8") for pattern in _SOURCES for path in sorted(root.glob(pattern))]
    return {
        "rag-assets code": fingerprint(sources)[:8],
        "Tesseract": _tesseract(),
        "LibreOffice": "installed" if is_available("soffice") else "missing",
        "onnxruntime": onnxruntime.__version__,
        **{name: version(name) for name in _LIBRARIES},
    }


def installation_id() -> str:
    return fingerprint(installation())[:12]


def differences(theirs: dict[str, str]) -> str:
    ours = installation().items()
    return ", ".join(f"{name} {theirs.get(name)} (here: {value})" for name, value in ours if theirs.get(name) != value)


def _tesseract() -> str:
    try:
        release = ask_tesseract("--version").split()[1]
        return f"{release} with {'+'.join(sorted(ask_tesseract('--list-langs').splitlines()[1:]))}"
    except (OSError, IndexError, subprocess.SubprocessError):
        return "missing"
