"""Keeps passwords and keys out of the text of data files and source code."""

import re

from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.exclusions import CREDENTIALS

MASK = "[secret]"
MASKED = "What looks like a password or a key in it was left out."
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\\n|\s|[\w-]+: .*\n)*[A-Za-z0-9+/]{40}")
_KUBERNETES_SECRET = re.compile(r"^(?:kind: *| {0,4}\"kind\": *)[\"']?Secret\b", re.MULTILINE)
_NAME = r"(?i:pass(?:word|wd|phrase)|pwd|secret|token|(?:api|private|access|secret|account|client)[-_]?key(?:-data)?)"
_QUOTED = rf"{_NAME}[\"']?\]?(?:: ?\w+ =| ?(?::=|=>|[:=])) *[\"'](?P<value>[^\s\"']+)(?=[\"'])"
_BARE = rf"{_NAME} ?[:=] *(?P<value>[^\s\"'|>&*\[{{]\S*)(?= *(?:#.*)?$)"
_OTHERS = (
    r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{1,200})(?=@)",
    r"(?i:password|pwd|accountkey)=(?P<value>[^\s;\"'&]+)(?=[;&])",
    r"\b(?P<value>AKIA[0-9A-Z]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[abpr]-[\w-]{20,}|sk[-_][\w-]{24,}|AIza[\w-]{35}"
    r"|eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,})",
)
_IN_CODE = [re.compile(pattern, re.MULTILINE) for pattern in (_QUOTED, *_OTHERS)]
_IN_DATA = [*_IN_CODE, re.compile(_BARE, re.MULTILINE)]
_SECRET_FIELD = re.compile(rf"{_NAME}$")
_PLACEHOLDER = re.compile(r"[$<{%].*|\[secret\]|(?i:true|false|null|none|yes|no|string)|\d{1,3}")


def refuse_key_files(text: str, *, is_data: bool) -> None:
    if _PRIVATE_KEY.search(text) or (is_data and _KUBERNETES_SECRET.search(text)):
        raise UnreadableFileError(CREDENTIALS)


def masked(text: str, *, is_data: bool) -> str:
    """Returns the text without the values of passwords and keys. In code, only a quoted value is one."""

    def without_value(found: re.Match[str]) -> str:
        return found[0] if _PLACEHOLDER.fullmatch(found["value"]) else found[0].removesuffix(found["value"]) + MASK

    for pattern in _IN_DATA if is_data else _IN_CODE:
        text = pattern.sub(without_value, text)
    return text


def masked_field(name: str, value: str) -> str:
    if _SECRET_FIELD.search(name) and value and " " not in value and not _PLACEHOLDER.fullmatch(value):
        return MASK
    return masked(value, is_data=True) if len(value) > 10 else value
