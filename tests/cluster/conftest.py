import os
import uuid

import pytest

from tests.cluster.s3_server import BUCKET, S3Server

for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def s3_store(s3_server, isolated):
    """The URL of a store that does not exist yet, with the AWS_* variables set for its writer."""
    s3_server.start()  # in case a test that killed it has failed
    os.environ.update(s3_server.environment())
    return f"s3://{BUCKET}/{uuid.uuid4().hex[:12]}/store"
