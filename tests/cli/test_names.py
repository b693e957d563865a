"""A name cannot forge or reorder output, and one that cannot be stored is refused with the cause."""

import os

import pytest

from tests.project import OWLS, run_rag


def test_a_name_stays_on_its_line_and_in_its_order(project):
    project.put("owls\n[2] forged\u202e.txt", f"{OWLS} Alderco studies them.")
    project.put("song\nPublished release 1.\u2028\u202e3pm.exe", "x")
    outputs = [
        project.rag("index", project.docs).stdout,
        project.rag("status").stdout,
        project.rag("search", "owls").stdout,
        project.rag("ask", "What do barn owls hunt?").stdout,
        project.open().ask("Which documents mention Alderco?").text,
    ]
    for output in outputs:
        assert "\\n" in output and "\\u202e" in output
        assert "\u202e" not in output
        assert not [line for line in output.splitlines() if line.startswith(("[2]", "Published release 1."))]
    assert project.documents() == ["owls\n[2] forged\u202e.txt"]


@pytest.mark.parametrize(
    "arguments, inside, role",
    [(["caf\udce9"], ".", "documents folder"), ([".", "--store", "../s"], "caf\udce9", "documents folder"),
     ([".", "--store", "caf\udce9/s"], ".", "store")],
)  # fmt: skip
def test_a_folder_whose_name_is_not_utf8_is_refused_with_the_cause(tmp_path, arguments, inside, role):
    (folder := tmp_path / "caf\udce9").mkdir()
    (folder / "owls.txt").write_text(OWLS)
    result = run_rag("index", *arguments, cwd=tmp_path / inside, check=False)
    assert result.stderr.startswith(f"Error: The path of the {role}") and "caf\\xe9" in result.stderr
    assert os.listdir(tmp_path) == [folder.name]  # noqa: PTH208
