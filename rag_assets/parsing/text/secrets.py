"""Keeps passwords and keys out of the text of data files and source code."""

import re

from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.exclusions import CREDENTIALS

MASK = "[secret]"
MASKED = "What looks like a password or a key in it was left out."
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\\n|\s|[\w-]+: .*\n)*[A-Za-z0-9+/]{40}")
_KUBERNETES_SECRET = re.compile(r"^(?:kind: *| {0,4}\"kind\": *)[\"']?Secret\b", re.MULTILINE)
_PASSWORD = (
    r"(?i:pass(?:word|wd|phrase)|pwd|(?:api|private|access|secret|account|client)[-_]?key(?:[-_](?:data|base))?)"
)
_NAME = rf"(?P<name>{_PASSWORD}|(?i:secret|token))"
_QUOTED = r"[\"'](?P<value>[^\n\"']{1,500}+)(?=[\"'])"
_BARE = r"(?P<value>[^\s\"'|>&*\[{]\S{0,500}+)(?=[ \t]*+(?:[#;].*)?$)"
_IN_CODE = (
    rf"{_NAME}[\"']?\]?(?:: ?\w+ +=|[ \t]{{0,80}}(?::=|=>|[:=]))[ \t]*{_QUOTED}",
    rf"(?P<name>PASSWORD|IDENTIFIED BY) {_QUOTED}",
    rf"^%env \w*?{_NAME}[= ]{_BARE}",
    r"(?P<name>://)[^\s/:@]{0,100}:(?P<value>[^\s/@]{1,200})(?=@)",
    r"[;?&](?P<name>(?i:password|pwd|accountkey))=(?P<value>[^\s;\"'&]{1,500})",
    r"(?P<name>Bearer|Basic) (?P<value>[\w.+/=-]{12,})",
    r"\b(?P<name>)(?P<value>AKIA[0-9A-Z]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[abpr]-[\w-]{20,}|sk[-_][\w-]{24,}"
    r"|AIza[\w-]{35}|eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,})",
)
_IN_DATA = (
    *_IN_CODE,
    rf"{_NAME}[ \t]{{0,80}}[:=][ \t]*(?:[|>]-?\n +)?{_BARE}",
    rf"{_NAME}[\"']?\n +value: *[\"']?(?P<value>[^\n\"']{{1,500}})",
)
_MAY_HOLD_ONE = re.compile(r"[:=]|\S{20}|Bearer ")
_SECRET_FIELD = re.compile(rf"{_NAME}$")
_PLACEHOLDER = re.compile(
    r"[$<{%\[].*|(?i:true|false|null|none|yes|no|string)|\d{1,3}|.*(?i:password).* .*|.* .*(?i:password).*"
)


def refuse_key_files(text: str, *, is_data: bool) -> None:
    if _PRIVATE_KEY.search(text) or (is_data and _KUBERNETES_SECRET.search(text)):
        raise UnreadableFileError(CREDENTIALS)


def masked(text: str, *, is_data: bool) -> str:
    """Returns the text without the values of passwords and keys. In code, only a quoted value is one."""

    def without_value(found: re.Match[str]) -> str:
        is_secret = _is_secret(found["name"], found["value"])
        return found[0].removesuffix(found["value"]) + MASK if is_secret else found[0]

    for pattern in _IN_DATA if is_data else _IN_CODE:
        text = re.sub(pattern, without_value, text, flags=re.MULTILINE)
    return text


def masked_field(name: str, value: str) -> str:
    if value and (found := _SECRET_FIELD.search(name)) and _is_secret(found["name"], value):
        return MASK
    return masked(value, is_data=True) if _MAY_HOLD_ONE.search(value) else value


def _is_secret(name: str, value: str) -> bool:
    """Any value of a password is one. Much else is called a token or a secret, so there it must look like a key."""
    if _PLACEHOLDER.fullmatch(value):
        return False
    if name in ("://", "IDENTIFIED BY") or re.fullmatch(_PASSWORD, name):
        return True
    return len(value) >= 8 and " " not in value and any(map(str.isdigit, value)) and sum(map(str.isalpha, value)) > 1
