import dagster as dg
import pytest

from tests.project import BREAD, OWLS


@pytest.fixture
def instance(project, monkeypatch):
    monkeypatch.setenv("RAG_STORE", str(project.path))
    monkeypatch.setenv("RAG_DOCS", str(project.docs))
    project.write(owls=OWLS, bread=BREAD)
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance
