"""Brings the AWS_* variables of `.env` into the environment, where AWS's libraries and child processes look."""

import os

from dotenv import dotenv_values

_IDENTITY = {
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
}
_GROUPS = [_IDENTITY, {"AWS_REGION", "AWS_DEFAULT_REGION"}, {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"}]


def adopt_aws_variables() -> None:
    """The environment wins a whole group, so that keys in `.env` never beat a profile that was set for one command."""
    given = {name for name, value in os.environ.items() if value}
    taken = given.union(*(group for group in _GROUPS if group & given))
    for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
        if value and name.startswith("AWS_") and name not in taken:
            os.environ[name] = value
