"""Works out which sources a run has, from those that it names and those that the store remembers."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from rag_assets.sources.contract import open_source, scheme_of
from rag_runtime.errors import RagError
from rag_runtime.store.location import require_utf8

Locations = dict[str, str]  # by the source's name, which is "" for a store's one folder

_NAMED = re.compile(r"(\w[\w .-]*)=(.+)", re.DOTALL)


def name_and_location(argument: str) -> tuple[str, str]:
    """Reads `NAME=LOCATION` or a location alone, whose name is then ""."""
    require_utf8(argument, "documents folder")
    found = None if Path(argument).is_dir() else _NAMED.fullmatch(argument)
    name, location = (found[1].strip(), found[2]) if found else ("", argument)
    return name, normalised(location)


def normalised(location: str) -> str:
    if scheme := scheme_of(location):
        open_source(location)  # raises for a URL that is not valid
        return scheme + location[len(scheme) :].rstrip("/")
    path = str(Path(location).expanduser().resolve())
    require_utf8(path, "documents folder")
    return path


def chosen_locations(
    asked: Sequence[tuple[str, str]], known: Locations, remove: Sequence[str], *, replace: bool
) -> Locations:
    """Returns the known sources with those that are asked for. None goes without `remove` or `replace`."""
    known = {} if replace and asked else known
    if len(asked) == 1 and not asked[0][0] and set(known) <= {""}:
        return dict(asked)
    if asked and known and not any(name or location in known.values() for name, location in asked):
        raise RagError(
            f"The store indexes {', '.join(known.values())}, and not {asked[0][1]}. To add that, name it: "
            f"`rag index {_default_name(asked[0][1])}=…`. To drop the store's documents for these, pass --replace."
        )
    names = {location: name for name, location in known.items()}
    for name, location in asked:
        if name in known and names.get(location, name) != name:
            raise RagError(f"{location} is already the source {names[location]}. To drop {name}, use --remove.")
        if name in known and names.get(known[name]) == name and not any(known[name] == other for _, other in asked):
            del names[known[name]]  # that source has moved
        names[location] = name or names.get(location, "")
    if list(names.values()) == [""]:
        return {"": next(iter(names))}
    pairs = [(name or _default_name(location), location) for location, name in names.items()]
    pairs = [(name, location) for name, location in pairs if name not in remove]
    if names and not pairs:
        raise RagError("A store needs at least one source. To empty it, delete the store.")
    _require_apart(pairs)
    return dict(sorted(pairs))


def _default_name(location: str) -> str:
    return re.sub(r"[^\w .-]", "-", location.rpartition("/")[2]).strip(" .-") or "documents"


def _require_apart(pairs: Sequence[tuple[str, str]]) -> None:
    """A source inside another would be read a second time, under the other's rules."""
    for (name, one), (other_name, other) in combinations(pairs, 2):
        if name == other_name:
            raise RagError(f"Both {one} and {other} would be called {name}. Name them, as NAME=LOCATION.")
        if any(f"{inner}/".startswith(f"{outer.rstrip('/')}/") for inner, outer in ((one, other), (other, one))):
            raise RagError(f"The sources {one} and {other} overlap. Index only the outer one, or move the inner one.")


def as_settings(locations: Locations) -> dict[str, Any]:
    named = [f"{name}={location}" for name, location in locations.items() if name]
    return {"docs": next(iter(locations.values())), "sources": named}
