"""Reads a `.ragaccess` file. Whatever might be read in two ways is an error, since a guess could open a document."""

import re
from collections.abc import Collection
from contextlib import suppress

from rag_runtime.errors import RagError
from rag_runtime.file_names import printable
from rag_runtime.store.access import EVERYONE, compiled, matches
from rag_runtime.store.manifest import Rule

_PATTERN = re.compile(r'\s*(?:"([^"]+)"|((?:\\.|[^\s"\\])+))(?:\s+|$)')
_NAME = re.compile(r'"([^"]+)"[\s,]*|(\*|\w[\w@.+:|-]*)(?:[\s,]+|$)')
_QUOTE_IT = 'Put a pattern with spaces in quotation marks, such as "Board papers/" board'


def read_rules(text: str, file: str, paths: Collection[str], source: str = "") -> list[Rule]:
    """Returns the rules in order. `paths` are the source's files, against which a slip of the pen shows."""
    rules = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                rules.append(_rule(line.strip(), paths, source))
            except ValueError as error:
                raise RagError(f"{file}, line {number}: {error}. Nothing was published.") from None
    return rules


def _rule(line: str, paths: Collection[str], source: str) -> Rule:
    if not (found := _PATTERN.match(line)):
        raise ValueError(f"the pattern is not closed. {_QUOTE_IT}")
    pattern, rest, names = found[1] or found[2], line[found.end() :], []
    if pattern.startswith("!"):
        raise ValueError("! means nothing here. Add a later line that names who may read those files")
    if re.search(r"\\\w", pattern) or pattern.startswith("./"):
        raise ValueError("write the pattern with / between folders, and without a leading ./")
    try:
        compiled(pattern)
    except (ValueError, re.error):
        raise ValueError("this is not a .gitignore pattern") from None
    while rest and not rest.startswith("#"):
        if not (name := _NAME.match(rest)):
            raise ValueError(f"{rest.split()[0]!r} is not a name. {_QUOTE_IT}")
        names.append(name[1] or name[2])
        rest = rest[name.end() :]
    if not names:
        raise ValueError(f"no name follows the pattern. Add who may read it, or {EVERYONE} for everyone")
    if found[2] and len(names) > 1 and _runs_on(pattern, names[:-1], paths):
        raise ValueError(f"{names[0]!r} looks like more of the pattern. {_QUOTE_IT}")
    if not matches_any(pattern, paths) and (meant := _meant(pattern, paths, source)):
        raise ValueError(
            f"the pattern matches nothing, though it looks meant for {printable(meant)}. Mind its case, write it "
            "from the source's top, put a backslash before a [, and use only plain double quotation marks"
        )
    return Rule(pattern, tuple(names))


def matches_any(pattern: str, paths: Collection[str]) -> bool:
    return any(matches(pattern, path) for path in paths)


def _meant(pattern: str, paths: Collection[str], source: str) -> str | None:
    """Returns a path that the pattern would match but for a common slip."""
    plain = pattern.strip("'‘’“”„«»:,;=").casefold()
    forms = {plain, plain.replace("[", r"\["), "/" + plain.lstrip("/").removeprefix(f"{source.casefold()}/")}
    with suppress(ValueError, re.error):
        return next((path for path in paths for form in forms if form and matches(form, path.casefold())), None)
    return None


def _runs_on(pattern: str, words: list[str], paths: Collection[str]) -> bool:
    """Returns whether the first names would complete a file's or a folder's name."""
    if pattern.endswith(("/", "*")):
        return False
    longer = f"{pattern} {words[0]}*"
    return any(matches(longer, path) for path in paths if " " in path)
