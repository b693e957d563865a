"""Puts S3's failures into words. A server's own message may quote keys and tokens, so it is never passed on."""

import re

from rag_runtime.errors import StoreUnavailableError

_BAD_KEYS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken", "TokenRefreshRequired"}
_CHECK_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
_TRY_AGAIN = "Check the server and AWS_ENDPOINT_URL, and try again."
_LANCE_REFUSED = re.compile(r"necessary privileges|valid authentication|status(?: code)?: 40[13]|ExpiredToken")
_LANCE_ABSENT = re.compile(r"status(?: code)?: (404|416)")  # a file is missing, or cut short
_LANCE_FAILED = re.compile(r'Generic S3 error|store: "S3"|Error performing \w+ http|RetryError|NoSuchBucket')


def status_of(error: Exception) -> int | None:
    """The HTTP status, if the server answered."""
    status: int | None = (getattr(error, "response", None) or {}).get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status


def code_of(error: Exception) -> str:
    return re.sub(r"[^\w.]", "", str((getattr(error, "response", None) or {}).get("Error", {}).get("Code", "")))[:50]


def boto_failure(error: Exception, place: str, action: str) -> StoreUnavailableError:
    from botocore import exceptions

    status, code, kind = status_of(error), code_of(error), type(error).__name__
    if code == "NoSuchBucket":
        cause = "its bucket does not exist. Create the bucket, or check its name and AWS_ENDPOINT_URL."
    elif code in _BAD_KEYS:
        cause = f"the server does not accept the credentials ({code}). {_CHECK_KEYS}."
    elif code == "RequestTimeTooSkewed":
        cause = "this machine's clock is far from the server's. Set it right."
    elif status in (401, 403):
        cause = f"access is denied. {_CHECK_KEYS}, and that they may {action} it."
    elif status:
        cause = f"the server answered {status} {code}. {_TRY_AGAIN}"
    elif isinstance(error, exceptions.SSLError):
        cause = "the server's certificate is not trusted. Name its authority in AWS_CA_BUNDLE and SSL_CERT_FILE."
    elif isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError):
        cause = f"the server does not answer ({kind}). {_TRY_AGAIN}"
    else:
        cause = f"the AWS settings do not work ({kind}). {_CHECK_KEYS}, and the files in ~/.aws."
    return StoreUnavailableError(f"Cannot {action} {place}: {cause}")


def lance_failure(error: BaseException) -> StoreUnavailableError | None:
    """If the fault lies with the server or the credentials, and not with the table. LanceDB tells only in text."""
    text = str(error)
    if _LANCE_ABSENT.search(text) and "NoSuchBucket" not in text:
        return None
    if _LANCE_REFUSED.search(text):
        return StoreUnavailableError(f"Access to the store's tables is denied. {_CHECK_KEYS}, and their permissions.")
    if _LANCE_FAILED.search(text):
        return StoreUnavailableError(f"The store's tables are out of reach: the server failed to answer. {_TRY_AGAIN}")
    return None
