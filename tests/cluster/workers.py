"""A cluster for one test, and the documents that it builds."""

import json
import shutil

import pymupdf
import pytest

from rag_runtime import Index
from rag_runtime.store.reader import Store
from tests.cluster.services import Command, Postgres, Redis
from tests.project import SAMPLE, prose

QUESTIONS = ["How long can the battery supply the island?", "northern ferry cable", "When was the fuel tank inspected?"]
# Short chunks fill several batches at little cost.
SETTINGS = {"RAG_CHUNKER": "recursive", "RAG_CHUNK_SIZE": "48", "RAG_CHUNK_OVERLAP": "0", "RAG_RERANKER": "none"}


class Cluster:
    def __init__(self, folder, redis, postgres, store):
        self.folder, self.redis, self.postgres, self.store = folder, redis, postgres, store
        self.commands = []

    def start(self, *arguments, **settings):
        services = {"RAG_BROKER": self.redis.url, "DAGSTER_POSTGRES_URL": self.postgres.url, "RAG_STORE": self.store}
        self.commands.append(Command(self.folder, SETTINGS | services | settings, *arguments))
        return self.commands[-1]

    def workers(self, count, **settings):
        started = [self.start("worker", **settings) for _ in range(count)]
        for worker in started:
            worker.says("takes batches")
        return started

    def index(self, docs, **settings):
        return self.start("index", docs, "--json", **settings)

    def staged(self):
        return Store(self.store).files.names("cache/batches")


def summary(command):
    assert command.status() == 0, command.output
    return json.loads(command.stdout)


def refusal(command):
    assert command.status() == 1, command.output
    assert 'File "' not in command.output, command.output
    return command.output.rpartition("Error: ")[2]


def contents(location, retrievers=("dense", "bm25", "hybrid_weighted")):
    """Every row of the served release, and how it ranks."""
    store, index = Store(location), Index.open(location)
    found = {}
    for role, ref in store.served().contents.tables().items():
        columns = [name for name in store.database.open_table(ref.name).schema.names if name != "retry_at"]
        found[role] = store.read(ref, columns).sort_by("id").to_pylist()
    return found | {(one, name): index.search(one, k=10, retriever=name) for one in QUESTIONS for name in retrievers}


def assert_same(built, expected):
    assert built.keys() == expected.keys()
    assert [part for part in expected if built[part] != expected[part]] == []


def write_pdfs(folder, seeds):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        with pymupdf.open() as pdf:
            pdf.new_page().insert_textbox((72, 72, 540, 770), prose(seed, 12), fontsize=9)
            pdf.save(folder / f"note-{seed}.pdf")
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The sample, with its scan and Office files, and enough besides for four batches of files and three of texts."""
    docs = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("corpus") / "docs")
    (docs / "damaged.docx").write_bytes(b"not a Word file")
    return write_pdfs(docs, range(50))


@pytest.fixture(scope="session")
def local_build(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    store = str(folder / "store")
    summary(Command(folder, SETTINGS | {"DAGSTER_HOME": str(folder)}, "index", corpus, "--json", "--store", store))
    return store


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    server = Redis(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture(scope="session")
def postgres_server():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def cluster(tmp_path, redis_server, postgres_server, s3_store):
    redis_server.start()
    redis_server.client.flushall()
    postgres_server.start()
    cluster = Cluster(tmp_path, redis_server, postgres_server, s3_store)
    yield cluster
    for command in cluster.commands:
        command.kill()
    for command in cluster.commands:
        assert redis_server.password not in command.output
        assert postgres_server.password not in command.output
