"""Stands between a client and the test's S3 server, to watch requests and to play a faulty server or network."""

import http.client
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from email.utils import format_datetime, parsedate_to_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

_NOT_PASSED_ON = {"authorization", "host", "expect", "x-amz-date", "x-amz-security-token", "transfer-encoding"}


@dataclass
class Request:
    method: str
    path: str
    headers: dict  # by lower-case names
    body: bytes

    def writes(self, name):
        return self.method == "PUT" and self.path.endswith(f"/{name}")

    @property
    def access_key(self):
        return self.headers["authorization"].partition("Credential=")[2].partition("/")[0]


@dataclass
class Reply:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""

    def an_hour_earlier(self, *names):
        for name in set(names) & set(self.headers):
            self.headers[name] = format_datetime(parsedate_to_datetime(self.headers[name]) - timedelta(hours=1), True)
        return self


def refusal(status, code, message=""):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
    return Reply(status, {"content-length": str(len(body))}, body)


class S3Proxy(ThreadingHTTPServer):
    """Set `handle` to a function from a request to a reply, or to None, which drops the connection."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.handle = self.forward
        self._target = server
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def forward(self, request):
        """Signed anew, since the client's signature covers headers that a test may have removed."""
        headers = {name: value for name, value in request.headers.items() if name not in _NOT_PASSED_ON}
        signed = AWSRequest(request.method, self._target.url + request.path, headers, request.body)
        S3SigV4Auth(Credentials(*self._target.keys["writer"]), "s3", "us-east-1").add_auth(signed)
        connection = http.client.HTTPConnection(urlsplit(self._target.url).netloc)
        try:
            connection.request(request.method, request.path, request.body, dict(signed.headers))
            response = connection.getresponse()
            headers, body = {name.lower(): value for name, value in response.getheaders()}, response.read()
        finally:
            connection.close()
        if headers.pop("transfer-encoding", None):
            headers["content-length"] = str(len(body))
        return Reply(response.status, headers, body)

    def forward_with_leases_expired(self, request):
        """Whatever their holders' own clocks say."""
        return self.forward(request).an_hour_earlier("last-modified")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a client that was killed, or gave up
            super().handle()

    def _relay(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.requests.append(request)
        reply = self.server.handle(request)
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay
