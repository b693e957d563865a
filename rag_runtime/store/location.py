"""Tells from a store's location what kind of store it is."""

import os
import re

from rag_runtime.errors import RagError
from rag_runtime.store.files import StoreFiles
from rag_runtime.store.local_files import LocalFiles
from rag_runtime.store.s3_files import S3Files

# LanceDB would escape other characters, and so write under another prefix than boto3.
_S3_URL = re.compile(r"s3://(\w[\w.-]+\w)((?:/(?!\.\.?(?:/|\Z))[\w.=+-]+)*)/*", re.ASCII | re.IGNORECASE)


def open_files(location: str | os.PathLike[str]) -> StoreFiles:
    """No message quotes a URL, which may hold a password."""
    text = os.fspath(location)
    if match := _S3_URL.fullmatch(text):
        return S3Files(match[1], match[2].lstrip("/"))
    if text.lower().startswith("s3:/"):  # a Path has made one slash of the two
        raise RagError(
            "The store's URL is not valid. Give the text s3://BUCKET/PREFIX, with only letters, digits and . _ - = + "
            "between single slashes. Keys and the server's address go in AWS_* variables."
        )
    if "://" in text:
        raise RagError("A store must be a local folder or an s3:// URL. Name one of those with --store.")
    files = LocalFiles(text)
    require_utf8(str(files), "store")
    return files


def require_utf8(path: str, role: str) -> None:
    """Refuses a path with bytes that are not UTF-8, since neither LanceDB nor a manifest can hold it."""
    if (shown := os.fsencode(path).decode(errors="backslashreplace")) != path:
        raise RagError(f"The path of the {role}, {shown}, is not valid UTF-8. Rename the folder that has such a name.")
