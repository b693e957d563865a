"""Documents that come from a bucket."""

import os
import tempfile
from pathlib import Path
from urllib.parse import unquote

import boto3
import pytest

from rag_assets.releases.changes import pending
from rag_assets.releases.plan import plan
from rag_runtime import RagError
from tests.cluster.s3_proxy import refusal
from tests.cluster.s3_server import BUCKET
from tests.project import BREAD, OWLS, TIDES


@pytest.fixture
def bucket(s3_server, s3_store, s3_proxy):
    client = boto3.client("s3", endpoint_url=s3_server.url)  # which waits out the pause of a server that is new

    class Bucket:
        prefix = s3_store.removeprefix(f"s3://{BUCKET}/").replace("/store", "/team wiki")
        url = f"s3://{BUCKET}/{prefix}"

        def put(self, name, text):
            client.put_object(Bucket=BUCKET, Key=f"{self.prefix}/{name}", Body=text.encode())

        def delete(self, name):
            client.delete_object(Bucket=BUCKET, Key=f"{self.prefix}/{name}")

        def downloads(self):
            paths = [unquote(one.path) for one in s3_proxy.requests if one.method == "GET" and "?" not in one.path]
            s3_proxy.requests.clear()
            return sorted(name for path in paths if not (name := path.partition(f"{self.prefix}/")[2]).startswith("."))

    return Bucket()


def test_a_bucket_is_listed_in_pages_and_only_changed_objects_are_downloaded(project, bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    project.write(owls=OWLS)
    for number in range(1005):
        bucket.put(f"ignored/{number}.txt", "Left out.")
    files = {
        "z/brot & süß.txt": BREAD,
        "z/tides.md": TIDES,
        "z/tides.md.metadata.json": '{"year": 2024}',
        "z/song.mp3": "No text.",
    }
    for name, text in (files | {".ragignore": "ignored/", ".ragaccess": "*.md *\n*.txt bakers", "z/": ""}).items():
        bucket.put(name, text)
    summary = project.index(sources=[str(project.docs), f"wiki={bucket.url}"])
    assert project.documents() == ["docs/owls.txt", "wiki/z/brot & süß.txt", "wiki/z/tides.md"]
    assert ([note.document for note in summary.failures], bucket.downloads()) == (["wiki/z/song.mp3"], list(files)[:3])
    assert [one.metadata.get("year") for one in project.open().for_reader([]).documents()] == [None, 2024]
    assert (project.path.stat().st_mode & 0o077, list(Path(tmp_path).glob("rag-scratch-*"))) == (0, [])

    assert (pending(plan(project.request())), project.index().published, bucket.downloads()) == (None, False, [])
    bucket.put("z/tides.md", f"{TIDES} Neap tides come between.")
    bucket.delete("z/brot & süß.txt")
    assert pending(plan(project.request()))
    counts = project.index().documents
    assert (counts["changed"], counts["removed"], bucket.downloads()) == (1, 1, ["z/tides.md"])
    assert project.index(encodings=["cp1251"]).parsed == 2
    assert bucket.downloads() == ["z/tides.md"]


def test_a_bucket_that_is_away_keeps_its_documents_and_one_closed_object_keeps_only_itself(project, bucket, s3_proxy):
    project.write(owls=OWLS)
    bucket.put("bread.txt", BREAD)
    bucket.put(".ragaccess", "* bakers")
    project.index(sources=[str(project.docs), f"wiki={bucket.url}"])
    s3_proxy.handle = lambda request: None
    project.write(moles="Moles dig.")
    summary = project.index()
    assert (summary.documents["added"], "does not answer" in summary.warnings[0].reason) == (1, True)
    assert (len(project.documents()), len(project.open().for_reader([]).documents())) == (3, 2)

    def closing(name):
        return lambda request: (
            refusal(403, "AccessDenied") if request.path.endswith(name) else s3_proxy.forward(request)
        )

    bucket.put("bread.txt", "Rye bread is dark.")
    bucket.put("tides.txt", TIDES)
    s3_proxy.handle = closing("bread.txt")
    assert project.index().documents["added"] == 1
    assert project.open().text("wiki/bread.txt") == BREAD
    s3_proxy.handle = closing(".ragaccess")
    with pytest.raises(RagError, match=r"\.ragaccess cannot be read"):
        project.index()


def test_a_bucket_can_be_a_stores_only_source_and_hold_the_store_too(project, bucket):
    bucket.put("owls.txt", OWLS)
    os.environ["RAG_RERANKER"] = "none"
    project.path = bucket.url.replace("/team wiki", "/store")
    for _ in range(2):
        summary = project.json("index", bucket.url.removesuffix("/team wiki"))
    assert (project.documents(), summary["published"], summary["failures"]) == (["team wiki/owls.txt"], False, [])
