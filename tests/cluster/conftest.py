import os
import uuid

import pytest

from tests.cluster.s3_proxy import S3Proxy
from tests.cluster.s3_server import BUCKET, S3Server
from tests.cluster.workers import cluster, corpus, local_build, postgres_server, redis_server  # noqa: F401
from tests.project import Project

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


@pytest.fixture
def s3_project(s3_store, tmp_path):
    os.environ["RAG_RERANKER"] = "none"  # halves what each test uploads
    return Project(tmp_path, s3_store)


@pytest.fixture
def s3_proxy(s3_server, s3_store):
    """This process and its children reach the server through it."""
    proxy = S3Proxy(s3_server)
    os.environ["AWS_ENDPOINT_URL"] = proxy.url
    yield proxy
    proxy.shutdown()
    proxy.server_close()
