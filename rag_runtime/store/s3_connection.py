"""Finds the server and the credentials once, by AWS's conventions, for both boto3 and LanceDB."""

import os
import threading
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values

from rag_runtime.errors import RagError, StoreUnavailableError

CONNECT_SECONDS = 3
SILENT_SECONDS = 10
ATTEMPTS = 3
_IDENTITY = {
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_PROFILE",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
}
_ALTERNATIVES = [_IDENTITY, {"AWS_REGION", "AWS_DEFAULT_REGION"}, {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"}]


class S3Connection:
    def __init__(self, bucket: str) -> None:
        import boto3  # which a local store never pays for

        self.was_refused = False
        self._bucket = bucket
        self._session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)  # boto3 ignores this one
        self._credentials = self._session.get_credentials()
        if self._credentials is None:
            raise StoreUnavailableError(
                "A store on S3 needs credentials, and none were found. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            )
        self.client = self._client()
        if self.server.endswith(".amazonaws.com"):  # boto3 follows a redirect to the bucket's region; LanceDB does not
            self.client = self._client(self._bucket_region())

    @property
    def server(self) -> str:
        return str(urlsplit(self.client.meta.endpoint_url).netloc)

    def lance_options(self) -> dict[str, str]:
        """They change when temporary credentials are renewed, which asking for them sets off."""
        keys = self._credentials.get_frozen_credentials()
        endpoint = self.client.meta.endpoint_url.rstrip("/")
        is_virtual = (self.client.meta.config.s3 or {}).get("addressing_style") == "virtual"
        if is_virtual:
            endpoint = endpoint.replace("://", f"://{self._bucket}.", 1)
        # LanceDB takes from the environment whatever is not given under exactly these names.
        return {
            "aws_access_key_id": keys.access_key,
            "aws_secret_access_key": keys.secret_key,
            **({"aws_session_token": keys.token} if keys.token else {}),
            "aws_region": self.client.meta.region_name.replace("aws-global", "us-east-1"),
            "aws_endpoint": endpoint,
            "aws_endpoint_url_s3": endpoint,
            "aws_virtual_hosted_style_request": str(is_virtual).lower(),
            "aws_conditional_put": "etag",
            "allow_http": str(endpoint.startswith("http://")).lower(),
            "connect_timeout": f"{CONNECT_SECONDS}s",
            "read_timeout": f"{SILENT_SECONDS}s",
            "client_max_retries": str(ATTEMPTS),
            "client_retry_timeout": str(SILENT_SECONDS),
            "download_retry_count": "1",
        }

    def _client(self, region: str | None = None) -> Any:
        from botocore.config import Config

        config = Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=SILENT_SECONDS,
            retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
        )
        try:
            client = self._session.client("s3", region_name=region, config=config)
        except ValueError:  # whose message quotes the address
            client = None
        if client is None or "@" in client.meta.endpoint_url:
            raise RagError(
                "The S3 server's address or region is not valid. "
                "Give AWS_ENDPOINT_URL as https://HOST:PORT, without a user or password, and check AWS_REGION."
            )
        return client

    def _bucket_region(self) -> str | None:
        from botocore.exceptions import ClientError

        try:
            reply = self.client.head_bucket(Bucket=self._bucket)
        except ClientError as error:  # a refusal names the region too
            reply = error.response
        region: str | None = reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
        return region


_connections: dict[object, S3Connection] = {}
_connecting = threading.Lock()


def connection_to(bucket: str) -> S3Connection:
    """Shared within a process, until the server refuses it: by then the credentials' file may hold new ones."""
    with _connecting:
        _adopt_dotenv()
        key = os.getpid(), bucket, frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
        if key not in _connections or _connections[key].was_refused:
            _connections[key] = S3Connection(bucket)
        return _connections[key]


def _adopt_dotenv() -> None:
    """The environment wins a whole group, so that a key from one place never meets a token from the other."""
    given = {name for name, value in os.environ.items() if value}
    taken = given.union(*(group for group in _ALTERNATIVES if group & given))
    for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
        if value and name.startswith("AWS_") and name not in taken:
            os.environ[name] = value
