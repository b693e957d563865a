"""Reaches Redis, which queues Celery's tasks and keeps the roll of living workers."""

import json
import os
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit

import redis
from celery import Celery
from pydantic import SecretStr

from rag_assets.workers.cluster.installation import installation, installation_id
from rag_runtime.errors import RagError

TASK = "rag_assets.batch"
HEARTBEAT_SECONDS = 2
SILENCE_SECONDS = 15  # after which a worker counts as lost
_SOCKET_SECONDS = 5
_ROLL = "rag-assets:workers"
# Celery would let these beat any address that it is given.
_OVERRIDES = ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND")


@dataclass(frozen=True)
class Worker:
    name: str
    installation: dict[str, str]
    tasks: list[str]


class Broker:
    def __init__(self, url: SecretStr) -> None:
        self._url, self.address = _checked(url.get_secret_value())
        self._redis: Any = redis.Redis.from_url(
            self._url, socket_timeout=_SOCKET_SECONDS, socket_connect_timeout=_SOCKET_SECONDS, retry=None
        )
        # A worker that is installed differently listens on another queue, so it never gets our batches.
        self.queue = f"rag-assets-{installation_id()}"

    def celery_app(self) -> Any:
        for name in _OVERRIDES:
            os.environ.pop(name, None)
        waits = {"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS}
        settings = {
            "task_default_queue": self.queue,
            "accept_content": ["json"],
            "task_acks_late": True,  # with the next line: a busy worker leaves the queue to the idle ones
            "worker_prefetch_multiplier": 1,
            "broker_connection_max_retries": None,
            "broker_transport_options": {**waits, "max_retries": 1, "priority_steps": [0]},
            "result_backend_transport_options": {"retry_policy": {"max_retries": 1}},
            "result_expires": 3600,
            **{f"redis_{name}": seconds for name, seconds in waits.items()},
        }
        return Celery("rag-assets", broker=self._url, backend=self._url, config_source=settings, set_as_current=False)

    def announce(self, name: str, tasks: list[str]) -> None:
        record = json.dumps(asdict(Worker(name, installation(), tasks)))
        self._ask("SET", f"{_ROLL}:{name}", record, "EX", SILENCE_SECONDS)
        self._ask("SADD", _ROLL, name)

    def withdraw(self, name: str) -> None:
        self._ask("DEL", f"{_ROLL}:{name}")

    def workers(self) -> list[Worker]:
        names = sorted(name.decode() for name in self._ask("SMEMBERS", _ROLL))
        records = self._ask("MGET", *(f"{_ROLL}:{name}" for name in names)) if names else []
        if gone := [name for name, record in zip(names, records, strict=True) if not record]:
            self._ask("SREM", _ROLL, *gone)
        return [Worker(**json.loads(record)) for record in records if record]

    def queued(self) -> int:
        return int(self._ask("LLEN", self.queue))

    def _ask(self, *command: str | int) -> Any:
        try:
            return self._redis.execute_command(*command, keys=command[1:2])
        except redis.AuthenticationError:
            raise RagError(f"Redis at {self.address} refuses the password. Check RAG_BROKER.") from None
        except (redis.RedisError, OSError) as error:
            raise RagError(
                f"Redis at {self.address} cannot be used ({str(error).rstrip('.')}). Start it, or check RAG_BROKER."
            ) from None


def _checked(url: str) -> tuple[str, str]:
    """Returns the URL to use, and an address that is safe to show."""
    try:
        parts = urlsplit(url)
        query, address = parse_qs(parts.query), f"{parts.hostname}:{parts.port or 6379}"
        int(parts.path.lstrip("/") or 0)
        is_sound = parts.scheme in ("redis", "rediss") and parts.hostname and not parts.fragment and ";" not in url
    except ValueError:
        is_sound = False
    if not is_sound or not all(name.startswith("ssl_") and parts.scheme == "rediss" for name in query):
        raise RagError(
            "Invalid setting. RAG_BROKER must look like redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS, "
            "with the password's special characters percent-encoded."
        )
    if parts.scheme == "rediss" and "ssl_cert_reqs" not in query:  # Celery would accept any certificate
        url += f"{'&' if query else '?'}ssl_cert_reqs=required"
    return url, address
