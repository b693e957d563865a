"""Follows the examples in docs/architecture.md on a copy of the source: one file and one line each."""

import json
import os
import re
import shutil
import subprocess
import sys

from tests.evaluation.sets import write_set
from tests.project import ROOT

EXAMPLE = re.compile(r"```python\n# (\S+)\n(.*?)\n\n\n# (\S+), in (\w+)\n(.*?)\n```", re.DOTALL)


def test_a_chunker_a_retriever_and_a_metric_take_one_file_and_one_line(project, tmp_path):
    for package in ("rag_assets", "rag_runtime"):
        shutil.copytree(ROOT / package, tmp_path / package)
    examples = EXAMPLE.findall((ROOT / "docs/architecture.md").read_text())
    assert len(examples) == 3
    for file, code, registry, name, line in examples:
        (tmp_path / file).write_text(code)
        listed = (tmp_path / registry).read_text()
        (tmp_path / registry).write_text(listed.replace(f"\n{name} = {{\n", f"\n{name} = {{\n    {line}\n"))

    def rag(*arguments, **settings):
        command = [sys.executable, "-c", "from rag_assets.cli.main import run; run()", *arguments, "--json"]
        environment = os.environ | {"RAG_STORE": str(project.path), "RAG_DOCS": str(project.docs), **settings}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    choice = ["--chunker", "blocks", "--retriever", "product+rerank"]
    (cell,) = rag("evaluate", write_set(project, 2), *choice)["cells"]
    assert (cell["metrics"]["evidence_recall"]["mean"], cell["metrics"]["documents_found"]["mean"]) == (1, 2)
    project.write(long="\n\n".join(f"Valve {number} was sealed." for number in range(300)))
    rag("index", "--chunker", "blocks", "--force", RAG_EXACT_UP_TO="256")
    assert rag("status")["search"] == {"blocks": "approximate"}
    assert "Valve 217 was sealed." in rag("search", "valve 217", *choice)[0]["text"]
