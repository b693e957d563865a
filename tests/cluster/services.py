"""Redis, Postgres and `rag` processes on loopback, set up from the files in deploy/."""

import os
import pwd
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

import psycopg2
import redis
from dotenv import dotenv_values

from tests.cluster.s3_server import free_ports
from tests.project import RAG, ROOT

PATIENCE = 180  # seconds
EXAMPLE = dotenv_values(ROOT / "deploy/cluster.env.example")


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return value


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH. Run `make test-cluster`."
    return Path(path).resolve()


class Redis:
    """It keeps nothing on disk, so a restart loses the queue."""

    def __init__(self, folder):
        self.folder, self.password, self.process = folder, secrets.token_hex(12), None
        (self.port,) = free_ports(1)
        self.url = EXAMPLE["RAG_BROKER"].replace("redis-password", self.password).replace(":6379", f":{self.port}")
        self.client = redis.Redis.from_url(self.url, retry=None)

    def start(self):
        if not self.process:
            options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password, "--save", ""]
            self.process = subprocess.Popen(
                [program("redis-server"), *options], cwd=self.folder, stdout=subprocess.DEVNULL
            )
            wait_for(self._answers, "Redis")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def _answers(self):
        assert self.process.poll() is None
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Postgres:
    def __init__(self):
        self.password, self.process = secrets.token_hex(12), None
        (self.port,) = free_ports(1)
        self.url = EXAMPLE["DAGSTER_POSTGRES_URL"].replace("postgres-password", self.password)
        self.url = self.url.replace(":5432", f":{self.port}")
        self._bin, self._as_user = program("postgres").parent, {}
        # Postgres refuses root, and another user may be unable to enter the checkout or the usual temporary folder.
        self.folder = Path(tempfile.mkdtemp(prefix="rag-postgres-", dir="/tmp" if os.geteuid() == 0 else None))
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            if not all(folder.stat().st_mode & 0o001 for folder in self._bin.parents):
                self._bin = self._copy_of_installation()
            for path in (self.folder, *self.folder.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)

    def start(self):
        if self.process:
            return
        if not (self.folder / "data").exists():
            options = ["-U", "dagster", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"]
            assert self._run("initdb", "-D", "data", *options).wait() == 0, self._log()
        self.process = self._run("postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F")
        wait_for(self._answers, "Postgres")

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGINT)
            self.process.wait()
            self.process = None

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def rows(self, query):
        with closing(self._connect()) as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchall()

    def everything(self):
        """The text of every row, with Dagster's compressed snapshots unpacked."""
        tables = self.rows("select tablename from pg_tables where schemaname = 'public'")
        snapshots = [zlib.decompress(body).decode() for (body,) in self.rows("select snapshot_body from snapshots")]
        return "\n".join([*snapshots, *(str(self.rows(f"select * from {table}")) for (table,) in tables)])

    def _connect(self):
        return psycopg2.connect(self.url.replace("+psycopg2", ""))

    def _copy_of_installation(self):
        prefix, copy = self._bin.parent, self.folder / "installation"
        for part in ("bin", "lib", "share"):
            shutil.copytree(prefix / part, copy / part, symlinks=True, ignore=shutil.ignore_patterns("weed", "*.a"))
        return copy / "bin"

    def _run(self, name, *arguments):
        with (self.folder / "log").open("ab") as log:
            command = [self._bin / name, *arguments]
            return subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log, **self._as_user)

    def _answers(self):
        assert self.process.poll() is None, self._log()
        with suppress(psycopg2.OperationalError):
            return self.rows("select 1")

    def _log(self):
        return (self.folder / "log").read_text()


class Command:
    """A `rag` command in the background, in a folder and with a DAGSTER_HOME of its own, as on another machine."""

    def __init__(self, folder, environment, *arguments):
        self.folder = Path(tempfile.mkdtemp(prefix=f"{arguments[0]}-", dir=folder))
        shutil.copy(ROOT / "deploy/dagster.yaml", self.folder)
        environment = os.environ | {"DAGSTER_HOME": str(self.folder)} | environment
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("w") as err:
            self.process = subprocess.Popen(
                [RAG, *map(str, arguments)],
                cwd=self.folder,
                env={name: value for name, value in environment.items() if value is not None},
                stdout=out,
                stderr=err,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job's is ignored
            )

    @property
    def stdout(self):
        return (self.folder / "out").read_text()

    @property
    def output(self):
        return self.stdout + (self.folder / "err").read_text()

    def says(self, words):
        def has_said():
            ended = self.process.poll() is not None
            assert words in self.output or not ended, self.output
            return words in self.output

        wait_for(has_said, lambda: f"{words!r} in:\n{self.output}")
        return self

    def status(self):
        wait_for(lambda: self.process.poll() is not None, lambda: f"the end of:\n{self.output}")
        return self.process.returncode

    def finished(self, stage):
        """The batches that a worker really worked on."""
        return re.findall(rf"Finished {stage} batch (\w+): [1-9]", self.output)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
