"""SeaweedFS on loopback, as a real S3 server that checks credentials."""

import json
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

BUCKET = "stores"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
_ACTIONS = {"writer": ["Admin", "Read", "List", "Write"], "reader": ["Read", "List"]}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class S3Server:
    """`kill` and then `start` brings it back at the same address, on the same data."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
        self.url = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.keys = {user: (f"{user}{secrets.token_hex(4)}", secrets.token_hex(16)) for user in _ACTIONS}
        self.process = None
        identities = [
            {"name": user, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": _ACTIONS[user]}
            for user, (key, secret) in self.keys.items()
        ]
        (self.folder / "data").mkdir(parents=True)
        (self.folder / "identities.json").write_text(json.dumps({"identities": identities}))
        self.client = boto3.Session(*self.keys["writer"], region_name="us-east-1").client(
            "s3", endpoint_url=self.url, config=Config(retries={"total_max_attempts": 1}, read_timeout=10, proxies={})
        )

    def environment(self, user="writer"):
        """Leaves a client nowhere else to turn: no files of the user's, and no instance metadata."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": self.keys[user][0],
            "AWS_SECRET_ACCESS_KEY": self.keys[user][1],
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": str(self.folder / "no-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(self.folder / "no-credentials"),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        if self.process:
            return
        weed = shutil.which("weed")
        assert weed, "SeaweedFS is not on the PATH. Run `make test-cluster`."
        options = self.ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": "data",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "master.electionTimeout": "1s",
            "master.raftHashicorp": "true",  # elects itself sooner
            "volume.max": 100,
            "volume.minFreeSpace": 0,
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "identities.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        with (self.folder / "weed.log").open("ab") as log:
            command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
            # With no environment, because it would take AWS_* variables for one more user.
            self.process = subprocess.Popen(command, cwd=self.folder, env={}, stdout=log, stderr=log)
        try:
            self._wait_until_writable()
        except BaseException:
            self.kill()
            raise

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None
            for port in self.ports.values():  # it has no option for where these go
                for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                    leftover.unlink()

    def objects(self, location):
        """Every object under an s3:// URL, by its name there, with its ETag."""
        prefix = location.removeprefix(f"s3://{BUCKET}/") + "/"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return {one["Key"].removeprefix(prefix): one["ETag"] for page in pages for one in page.get("Contents", [])}

    def _wait_until_writable(self):
        deadline = time.monotonic() + 120
        while True:
            try:
                if not self.client.list_buckets()["Buckets"]:
                    self.client.create_bucket(Bucket=BUCKET)
                self.client.put_object(Bucket=BUCKET, Key="ready", Body=b"ready")
                return
            except (BotoCoreError, ClientError):
                alive = self.process.poll() is None and time.monotonic() < deadline
                assert alive, (self.folder / "weed.log").read_text()[-3000:]
                time.sleep(0.2)
