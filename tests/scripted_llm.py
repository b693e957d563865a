"""An OpenAI-compatible server on loopback that replies from a script."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


@dataclass
class Reply:
    text: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    finish_reason: str | None = "stop"  # None breaks a stream off
    delay: float = 0
    raw: str | None = None  # a whole body, in another provider's format


class ScriptedLlm(ThreadingHTTPServer):
    """Takes replies in turn and repeats the last. A reply may be a function of the request's body."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = [Reply("OK")]
        self.requests = []
        self.times = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies):
        self.replies = list(replies)

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body | {"path": self.path, "headers": dict(self.headers)})
        self.server.times.append(time.monotonic())
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(body) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        time.sleep(reply.delay)
        streaming = body.get("stream") and reply.status == 200
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "text/event-stream" if streaming else "application/json",
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        frame = {"id": "1", "created": 1, "model": body.get("model")}
        if reply.raw:
            self.wfile.write(reply.raw.encode())
        elif streaming:
            self._stream(frame | {"object": "chat.completion.chunk"}, reply)
        elif reply.status == 200:
            choice = {
                "index": 0,
                "message": {"role": "assistant", "content": reply.text},
                "finish_reason": reply.finish_reason,
            }
            self.wfile.write(
                json.dumps(frame | {"object": "chat.completion", "choices": [choice], "usage": USAGE}).encode()
            )
        else:
            self.wfile.write(json.dumps({"error": {"message": reply.text, "type": "error"}}).encode())

    def _stream(self, frame, reply):
        events = [
            {"choices": [{"index": 0, "delta": {"content": reply.text[at : at + 3]}}]}
            for at in range(0, len(reply.text), 3)
        ]
        if reply.finish_reason:
            events += [
                {"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish_reason}]},
                {"choices": [], "usage": USAGE},
            ]
        for event in events:
            self.wfile.write(f"data: {json.dumps(frame | event)}\n\n".encode())
        if reply.finish_reason:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *arguments):
        pass
