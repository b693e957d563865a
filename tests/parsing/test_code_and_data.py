import json

import pytest

from rag_assets.chunking.contract import ChunkOptions, ChunkSource
from rag_assets.chunking.structured import structured
from rag_assets.parsing.contract import UnreadableFileError
from tests.parsing.format_samples import blocks, notebook, parse

PYTHON = '''import os

class Store:
    """Holds things.

def not_this():
    """

    @cached
    def size(self, unit="kB"):
        if unit:
            return 1

# In seconds.
TIMEOUT = 30
'''
GO = """package main

// Size is in bytes.
func (s *Store) Size() int {
\treturn 1
}

var Timeout = 30
"""


def sections(extension, source):
    """Returns each chunk's context, with its first line."""
    document = parse(extension, source.encode())
    chunks = structured(ChunkSource(document), ChunkOptions())
    return [(chunk.context, document.text[chunk.start : chunk.end].split("\n")[0]) for chunk in chunks]


def test_source_code_is_cut_at_its_definitions():
    assert parse(".py", PYTHON.encode()).text == PYTHON
    assert sections(".py", PYTHON) == [
        ("", "import os"),
        ("class Store:", "class Store:"),
        ('class Store: › def size(self, unit="kB"):', "@cached"),
        ("", "# In seconds."),
    ]
    assert sections(".go", GO)[1:] == [
        ("func (s *Store) Size() int {", "// Size is in bytes."),
        ("", "var Timeout = 30"),
    ]


def test_settings_are_cut_at_their_keys():
    source = "name: mill\nweb:\n  ports:\n  - 80\njobs:\n- nightly: true\nowner: stores\n"
    assert sections(".yaml", source) == [
        ("", "name: mill"),
        ("web:", "web:"),
        ("jobs:", "jobs:"),
        ("", "owner: stores"),
    ]
    assert sections(".toml", "[web]\nport = 80\n\n[db]\nport = 5432\n") == [("[web]", "[web]"), ("[db]", "[db]")]


@pytest.mark.parametrize(
    "extension, source",
    [
        (".json", '{"mill": "Weir", "stones": [{"kind": "burr", "tonnes": 1.50}, {"kind": "grit", "tonnes": 2}]}'),
        (".JSON", '// ours\r\n{"mill":"Weir","stones":[{"kind":"burr","tonnes":1.50},{"tonnes":2,"kind":"grit"},],}'),
        (
            ".xml",
            '<m mill="Weir"><stones kind="burr" tonnes="1.50"/><stones><kind>grit</kind><tonnes>2</tonnes></stones></m>',
        ),
    ],
)
def test_records_become_lines_and_tables(extension, source):
    assert [text for _, text in blocks(parse(extension.lower(), source.encode()))] == [
        "mill: Weir",
        "stones",
        "kind | tonnes",
        "burr | 1.50\ngrit | 2",
    ]


def test_json_lines_and_prose_in_xml():
    assert parse(".jsonl", b'{"a": 1, "b": "\\u00e9"}\n{"a": 2, "b": null}\n').text == "a | b\n1 | é\n2"
    assert parse(".xml", b"<a><p>Add <b>10</b><sup>3</sup> ml.</p></a>").text == "p: Add 10^3 ml."


def test_xml_reads_no_other_file(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("classified")
    with pytest.raises(UnreadableFileError):
        parse(".xml", f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a>&e;</a>'.encode())


def test_restructured_text_keeps_sphinxs_content_and_reads_no_other_file(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("classified")
    source = (
        f"See :func:`~mill.grind` and :ref:`the guide <guide>`.\n\n.. include:: {secret}\n\n.. raw:: html\n   :file: {secret}\n\n"
        ".. py:function:: grind(sacks)\n\n   Grinds them.\n\n.. code-block:: python\n   :linenos:\n\n   grind(3)\n\n.. a comment\n"
    )
    document = parse(".rst", source.encode())
    assert document.text.split("\n\n") == ["See mill.grind and the guide.", "grind(sacks)", "Grinds them.", "grind(3)"]
    assert "includes" in document.warnings[0]


def test_a_notebook_has_its_code_and_what_that_printed():
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["accuracy ", "0.91\n"]},
        {"output_type": "display_data", "metadata": {}, "data": {"image/png": "aB3+" * 99, "text/plain": "<Figure>"}},
    ]
    code = {
        "cell_type": "code",
        "metadata": {},
        "source": ["# fit\n", "fit()"],
        "outputs": outputs,
        "execution_count": 1,
    }
    document = parse(".ipynb", notebook({"cell_type": "markdown", "metadata": {}, "source": "# Trial"}, code))
    assert blocks(document) == [
        ("heading", "# Trial"),
        ("code", "```\n# fit\nfit()\n```"),
        ("code", "```\naccuracy 0.91\n```"),
    ]


@pytest.mark.parametrize(
    "extension, source",
    [
        (".yml", "db:\n  POSTGRES_PASSWORD: sw0rdfish\n"),
        (".yml", "url: postgres://app:sw0rdfish@db/app\n"),
        (".py", 'API_KEY: str = "sw0rdfish"\n'),
        (".sh", "export API_TOKEN=sw0rdfish\n"),
        (".ini", "[db]\npassword = sw0rdfish\n"),
        (".json", '{"auth": {"clientSecret": "sw0rdfish"}}'),
        (".tf", 'password     = "sw0rdfish"\n'),
        (".ini", "password  = sw0rdfish ; ours\n"),
        (".yml", "env:\n- name: DB_PASSWORD\n  value: sw0rdfish\n"),
        (".yml", 'password: "my sw0rdfish swims"\n'),
        (".sql", "CREATE USER app WITH PASSWORD 'sw0rdfish';\n"),
        (".json", '[{"name": "DB_PASSWORD", "value": "sw0rdfish"}, {"name": "PORT", "value": "80"}]'),
        (".xml", '<c><password encrypted="false">sw0rdfish</password></c>'),
        (".xml", '<c><add key="DbPassword" value="sw0rdfish"/></c>'),
    ],
)
def test_a_password_in_settings_is_left_out(extension, source):
    document = parse(extension, source.encode())
    assert "sw0rdfish" not in document.text and "[secret]" in document.text and "password" in document.warnings[0]


def test_what_only_names_a_password_stays():
    source = "password: ${DB_PASSWORD}\nmax_token: 512\nsecret: true\nid-token: write\nprice_per_token: 0.00003\nhint: the password is in the vault\n"
    assert parse(".yml", source.encode()).text == source


KEY = f"-----BEGIN PRIVATE KEY-----\n{'aB3+' * 16}\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    "extension, source, reason",
    [
        (".txt", KEY, "credentials"),
        (".json", json.dumps({"private_key": KEY}), "credentials"),
        (".yaml", "apiVersion: v1\nkind: Secret\ndata:\n  a: Yg==\n", "credentials"),
        (".csv", "name,url,username,password\nMail,example.org,ann,sw0rdfish\n", "credentials"),
        (".js", "var a=1;" * 500, "minified"),
        (".json", '{"a": [1, 2', "line 1"),
    ],
    ids=range(6),
)
def test_refusals(extension, source, reason):
    with pytest.raises(UnreadableFileError, match=reason):
        parse(extension, source.encode())


def test_base64_is_not_text_but_a_gene_is():
    wrapped, gene = "\n".join(["aB3+" * 19] * 6), "GATTACA" * 50
    assert parse(".txt", f"Logo:\n{wrapped}\naB==\nGene: {gene}".encode()).text == f"Logo:\n[binary data]\nGene: {gene}"
    assert parse(".md", f"![Map](data:image/png;base64,{'aB3+' * 99})".encode()).text.endswith(",[binary data])")


@pytest.mark.parametrize(
    "extension, source, text",
    [
        (".rst", ".. math::\n   :label: e\n\n   a = b\n", "a = b"),
        (".rst", ".. class:: Mill(stones)\n\n   Grinds.\n", "Mill(stones)\n\nGrinds."),
        (".rst", ".. deprecated:: 3.4\n", "Deprecated since 3.4"),
        (".rst", ".. code-block:: python\n   x = 1\n\n   y = 2\n", "x = 1\n\ny = 2"),
        (".rst", ".. tip::\n   :odd:\n\n   Oil it.\n", ".. tip::\n   :odd:\n\n   Oil it."),
        (".xml", '<!DOCTYPE a SYSTEM "a.dtd"><a><p>Line 12<br/>34&mdash;35 &lt; 36</p></a>', "p: Line 12 34—35 < 36"),
        (".json", '[["Year", "Sacks"], [2020, 5], [2021, 6]]', "Year | Sacks\n2020 | 5\n2021 | 6"),
        (
            ".md",
            "Code:\n\n    <!-- kept -->\n\n1. ```\n   ls\n   ```\n\n~~3~~6",
            "Code:\n\n    <!-- kept -->\n\n1. ```\n   ls\n   ```\n\n6",
        ),
    ],
    ids=range(8),
)
def test_nothing_is_lost_or_run_together(extension, source, text):
    assert parse(extension, source.encode()).text == text
