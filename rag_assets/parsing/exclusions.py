"""Tells by their names the files and folders that are not documents: secrets, and what a repository's tools make."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from rag_assets.parsing.formats import SOURCE_CODE, format_of

CREDENTIALS = "It holds keys or credentials, which are never indexed."
_TO_INCLUDE = "To have it indexed, name it after a ! in .ragignore."
_KEY_FILE = re.compile(r"id_(?:rsa|dsa|ecdsa|ed25519).*|.*\.(?:pem|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars|env)")
_SECRET_NAME = re.compile(
    r"(?:\S*[-_.])?(?:secrets?|credentials?|passwords|access[-_ ]?keys|api[-_ ]?keys?|private[-_ ]?keys?)(?:\.\w+)?"
    r"|password|client_secret.*|service[-_]?account(?:[-_]?key)?|kubeconfig"
)
_LOCK_FILE = re.compile(r".*(?:\.lock|[-.]lock\.(?:json|yaml|toml))|npm-shrinkwrap\.json|go\.sum")
_MINIFIED = re.compile(r".*[.-](?:min|bundle)\.(?:m?js|css)")
_PACKAGE_FOLDERS = ("node_modules", "bower_components", "site-packages", "__pycache__")
_TOOL_FOLDERS = (
    "vendor",
    "vendored",
    "_vendor",
    "third_party",
    "third-party",
    "dist",
    "build",
    "target",
    "venv",
    "env",
)
_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "requirements.txt", "go.mod", "Cargo.toml", "composer.json"),
    *("Gemfile", "pom.xml", "build.gradle", "CMakeLists.txt"),
)
_SETTINGS, _NOTES = ("json", "xml", "yaml", "toml", "ini"), ("csv", "tsv", "txt")


def is_secret(path: str) -> bool:
    file, kind = PurePosixPath(path.lower()), format_of(path)
    # A note or a list may well be called secret, and hold no key.
    is_data = kind is None or kind.name in _SETTINGS or (kind.name in _NOTES and "secret" not in file.stem)
    return bool(_KEY_FILE.fullmatch(file.name) or (is_data and _SECRET_NAME.fullmatch(file.stem)))


def excluded_file(path: str) -> str | None:
    """Returns why the file at that path under the documents folder is not indexed, if it is not."""
    file, kind = PurePosixPath(path.lower()), format_of(path)
    if is_secret(path):
        return CREDENTIALS
    if _LOCK_FILE.fullmatch(file.name):
        return f"It is a package manager's lock file. {_TO_INCLUDE}"
    if _MINIFIED.fullmatch(file.name):
        return f"It is minified code. {_TO_INCLUDE}"
    # Elsewhere than in a project, a folder named vendor may well hold contracts.
    if kind and kind.module == SOURCE_CODE and set(file.parts[:-1]).intersection(_TOOL_FOLDERS[:5]):
        return f"It is vendored code. {_TO_INCLUDE}"
    return None


def excluded_folder(name: str, neighbours: Collection[str]) -> str | None:
    """Returns why nothing in the folder is indexed, given the names of the files beside it."""
    if name in _PACKAGE_FOLDERS or (name in _TOOL_FOLDERS and any(one in neighbours for one in _MANIFESTS)):
        return f"It holds vendored code, or what a build made. {_TO_INCLUDE}"
    return None
