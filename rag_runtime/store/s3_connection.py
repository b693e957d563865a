"""Finds the server and the credentials once, by AWS's conventions, for both boto3 and LanceDB."""

import os
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from rag_runtime.aws_variables import adopt_aws_variables
from rag_runtime.errors import RagError, StoreUnavailableError

CONNECT_SECONDS = 3
SILENT_SECONDS = 10
QUERY_SILENT_SECONDS = 4
ATTEMPTS = 3


class S3Connection:
    def __init__(self, bucket: str) -> None:
        import boto3  # which a local store never pays for

        self.was_refused = False
        self.answered_at = float("-inf")
        self._bucket = bucket
        self._session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)  # boto3 ignores this one
        self._credentials = self._session.get_credentials()
        if self._credentials is None:
            raise StoreUnavailableError(
                "S3 needs credentials, and none were found. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            )
        self.client = self._client(None, SILENT_SECONDS, ATTEMPTS)
        if self.server.endswith(".amazonaws.com"):  # boto3 follows a redirect to the bucket's region; LanceDB does not
            self.client = self._client(self._bucket_region(), SILENT_SECONDS, ATTEMPTS)
        self.impatient_client = self._client(self.client.meta.region_name, QUERY_SILENT_SECONDS, 2)

    @property
    def server(self) -> str:
        return str(urlsplit(self.client.meta.endpoint_url).netloc)

    def lance_options(self, *, for_queries: bool) -> dict[str, str]:
        """They change when temporary credentials are renewed, which asking for them sets off."""
        keys = self._credentials.get_frozen_credentials()
        endpoint = self.client.meta.endpoint_url.rstrip("/")
        is_virtual = (self.client.meta.config.s3 or {}).get("addressing_style") == "virtual"
        if is_virtual:
            endpoint = endpoint.replace("://", f"://{self._bucket}.", 1)
        # LanceDB takes from the environment whatever is not given under exactly these names.
        options = {
            "aws_access_key_id": keys.access_key,
            "aws_secret_access_key": keys.secret_key,
            "aws_region": self.client.meta.region_name.replace("aws-global", "us-east-1"),
            "aws_endpoint": endpoint,
            "aws_endpoint_url_s3": endpoint,
            "aws_virtual_hosted_style_request": str(is_virtual).lower(),
            "aws_conditional_put": "etag",
            "allow_http": str(endpoint.startswith("http://")).lower(),
            "connect_timeout": f"{CONNECT_SECONDS}s",
            # Its layers of retries multiply. One is left on, and does not repeat a request that has timed out.
            "client_max_retries": str(ATTEMPTS if for_queries else 2 * ATTEMPTS),
            "client_retry_timeout": str(CONNECT_SECONDS if for_queries else SILENT_SECONDS),
            "lance_aimd_max_retries": "0",
            "download_retry_count": "0",
        }
        if keys.token or "AWS_SESSION_TOKEN" in os.environ:
            options["aws_session_token"] = keys.token or ""
        if for_queries:  # it would count the time that an upload takes as silence
            options["read_timeout"] = f"{QUERY_SILENT_SECONDS}s"
        return options

    def _client(self, region: str | None, silent_seconds: float, attempts: int) -> Any:
        from botocore.config import Config

        config = Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=silent_seconds,
            retries={"mode": "standard", "total_max_attempts": attempts},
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
        client.meta.events.register("after-call.s3", self._note_answer)
        return client

    def _note_answer(self, http_response: Any, **_: Any) -> None:
        if http_response.status_code < 300:
            self.answered_at = time.monotonic()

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
        adopt_aws_variables()
        key = os.getpid(), bucket, frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
        if key not in _connections or _connections[key].was_refused:
            _connections[key] = S3Connection(bucket)
        return _connections[key]
