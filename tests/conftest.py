import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from rag_runtime import Index
from tests.project import SAMPLE, Project, run_rag
from tests.scripted_llm import ScriptedLlm

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("RAG_") or name.endswith("_API_KEY")]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Away from the checkout's .env and Dagster history, with the environment put back afterwards."""
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    os.environ["DAGSTER_HOME"] = str(tmp_path / "dagster")
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def sample_store(tmp_path_factory) -> Path:
    """The sample under all four chunkers, built by the real command. Tests must not change it."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "sample"  # one for all workers
    with FileLock(root.with_suffix(".lock")):
        if not (root / "store/current.json").exists():
            shutil.copytree(SAMPLE, root / "docs", dirs_exist_ok=True)
            run_rag(
                "index",
                "docs",
                "--store",
                "store",
                "--chunker",
                "all",
                cwd=root,
                env={"DAGSTER_HOME": str(root / "home")},
            )
    return root / "store"


@pytest.fixture
def sample(sample_store):
    return Index.open(sample_store)


@pytest.fixture
def llm(monkeypatch):
    server = ScriptedLlm()
    monkeypatch.setenv("RAG_LLM", "openai/scripted")
    monkeypatch.setenv("RAG_LLM_BASE_URL", server.url)
    monkeypatch.setattr("rag_runtime.answering.generation.llm.FIRST_PAUSE", 0.01)
    yield server
    server.shutdown()
    server.server_close()
