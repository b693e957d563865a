"""Over random folders, rules and readers: no interface gives a reader a word that is only in a closed document."""

import asyncio
import json
import random
import re
from dataclasses import asdict

import pytest
from mcp import Client
from typer.testing import CliRunner

from rag_assets.cli.main import app
from rag_runtime import RagError
from rag_runtime.integrations import langchain, llamaindex
from rag_runtime.retrieval import candidates, large_index
from rag_runtime.server.identity.tokens import Tokens
from rag_runtime.server.mcp_tools import create_server
from rag_runtime.server.service import Service
from tests.project import Project, prose
from tests.serving.live import client_for

NAMES = ["ana", "ben", "hr", "ops"]
FOLDERS = ["", "a/", "a/b/", "c/"]


def invented(chance):
    return "".join(chance.choice("bdfgkmpvz") + chance.choice("aiou") for _ in range(5))


def build(project, chance, sentences):
    """Returns each file's own words, and who may read it. That is worked out here without the product's matcher."""
    words, copied = {}, "Every valve is checked in spring by the harbour engineer."
    for number in range(14):
        name, word, field = (invented(chance) for _ in range(3))
        kind = ("md", "md", "csv", "pdf")[number % 4]
        text = {
            "md": f"---\n{field}: 1\n---\n# The {name} policy\n\nThe ferry {word.title()} costs {number + 3} pounds. "
            f"{prose(chance.random(), sentences)}\n\n# Valves\n\n{copied}\n",
            "csv": f"Part,Cost,{field}\n{word},{number},1\nvalve,7,2\n",
            "pdf": "not a PDF",
        }[kind]
        project.put(path := f"{chance.choice(FOLDERS)}{name}.{kind}", text)
        words[path] = [name, word, field]
    tests = {f"/{folder}": lambda path, folder=folder: path.startswith(folder) for folder in FOLDERS[1:]}
    tests |= {f"*.{kind}": lambda path, kind=kind: path.endswith(kind) for kind in ("md", "csv")}
    tests |= {f"/{own}": own.__eq__ for own in words}
    rules = [
        (pattern, chance.sample([*NAMES, "*"], 2))
        for pattern in ["*.md", *chance.sample(list(tests)[:5], 3), *chance.sample(list(tests), 3)]
    ]
    project.put(".ragaccess", "".join(f"{pattern} {' '.join(names)}\n" for pattern, names in rules))
    return words, {path: next((names for pattern, names in rules[::-1] if tests[pattern](path)), []) for path in words}


def questions_on(name, word, field):
    typo = word[:3] + word[4] + word[3] + word[5:]
    return [
        f"How much does the ferry {typo.title()} cost?",
        f"Summarise the {name} policy",
        f"Which documents mention {word}?",
        f"What is the total cost in {name}?",
    ]


GENERAL = [
    "Who checks the valves?",
    "Which documents mention valve?",
    "What is the total cost?",
    "Who won the World Cup?",
]


def outcome(call):
    try:
        return call()
    except RagError as error:
        return str(error)


def by_python(index, question):
    answer = asdict(index.ask(question)) | {"timings": None, "release": None}
    return [answer, [asdict(one) for one in index.search(question, 30, retriever="hybrid_rrf")]]


def by_every_other_interface(project, names, question):
    index, http = project.open().for_reader(names), client_for(project.path)
    token, _ = Tokens(project.store).create(names[0], names[1:], reads_all=False, days=None)
    http.headers["Authorization"] = f"Bearer {token}"
    chat = {"messages": [{"role": "user", "content": question}]}
    replies = [http.post(f"/v1/{route}", json={"question": question}) for route in ("query", "search")]
    replies += [http.post("/v1/chat/completions", json=chat | {"stream": stream}) for stream in (False, True)]
    replies += [http.get("/v1/documents"), http.get("/health")]
    assert all(reply.status_code == 200 for reply in replies)

    async def by_mcp():
        async with Client(create_server(Service(index))) as agent:
            return [await agent.call_tool("ask", {"question": question}), await agent.call_tool("list_documents", {})]

    options = ["--store", str(project.path), *(f"--as={name}" for name in names)]
    runs = [
        CliRunner().invoke(app, [*command, *options], input=question)
        for command in (["ask", question], ["search", question], ["chat"], ["documents"])
    ]
    assert all(run.exit_code == 0 for run in runs)
    frameworks = langchain.RagRetriever(index=index).invoke(question), llamaindex.RagRetriever(index).retrieve(question)
    return [[reply.text for reply in replies], asyncio.run(by_mcp()), [run.output for run in runs], frameworks]


@pytest.mark.parametrize("seed, path", list(enumerate(["exact", "exact", "read from the indexes", "approximate"])))
def test_no_interface_shows_a_closed_word(project, monkeypatch, seed, path):
    chance = random.Random(seed)
    words, readers = build(project, chance, 3 if path == "exact" else 110)
    project.index(exact_up_to=256)
    assert bool(project.store.served().contents.chunkers["structured"].vocabulary) == (path != "exact")
    if path == "approximate":
        monkeypatch.setattr(large_index, "SUBSET_IN_MEMORY", 0)
        monkeypatch.setattr(candidates, "READ_WHOLE_UP_TO", 0)
    whole, checked = project.open(), 0
    for names in ([], chance.sample(NAMES, 1), chance.sample(NAMES, 2)):
        index = whole.for_reader(names)
        closed = [file for file in words if {"*", *names}.isdisjoint(readers[file])]
        shown = [one.document for one in (*index.documents(), *index.failures())]
        assert sorted(shown) == sorted(words.keys() - closed)
        secrets = {word for file in closed for word in words[file]}
        general = [index.manifest, outcome(lambda index=index: index.search("x", where={"colour": 1}))]
        for question in GENERAL + [one for file in closed[:3] for one in questions_on(*words[file])]:
            seen = [by_python(index, question), general]
            if names and question == GENERAL[0]:
                seen.append(by_every_other_interface(project, names, question))
            assert secrets.intersection(re.findall("[a-z]+", str(seen).lower())) <= set(
                re.findall("[a-z]+", question.lower())
            )
            checked += bool(secrets)
        for file in closed:
            assert outcome(lambda file=file, index=index: index.text(file)) == outcome(lambda: whole.text("x")).replace(
                "'x'", repr(file)
            )
    assert checked > 10


def test_a_reader_gets_exactly_what_a_store_of_their_documents_alone_would_give(project, tmp_path):
    words, readers = build(project, random.Random(7), 3)
    project.index()
    own, closed = Project(tmp_path / "own"), []
    for file in words:
        if {"*", "ben"}.isdisjoint(readers[file]):
            closed.append(file)
        else:
            own.put(file, (project.docs / file).read_bytes())
    own.index()
    restricted, alone = project.open().for_reader(["ben"]), own.open()
    assert closed and alone.documents()
    for question in GENERAL + [
        one for file in (*closed[:2], *own.documents()[:2]) for one in questions_on(*words[file])
    ]:
        assert json.dumps(by_python(restricted, question)) == json.dumps(by_python(alone, question))


@pytest.mark.parametrize("in_memory", [20_000, 0])
def test_a_reader_of_one_percent_of_a_large_store_gets_their_best_passages(project, monkeypatch, in_memory):
    for number in range(600):
        project.put(
            f"{'own' if number % 100 == 0 else 'other'}/{number}.txt",
            f"Ferry tickets cost {number} pounds. {prose(number, 1)}",
        )
    project.put("own/owls.txt", "Owls hunt at night.")
    project.put(".ragaccess", "* others\nown/ dana\n")
    project.index(exact_up_to=256)
    monkeypatch.setattr(large_index, "SUBSET_IN_MEMORY", in_memory)
    monkeypatch.setattr(large_index, "MOST_PROPOSED", 100)
    index = project.open().for_reader(["dana"])
    for retriever in ("dense", "hybrid_weighted+rerank"):
        found = [one.document for one in index.search("How much do ferry tickets cost?", 7, retriever=retriever)]
        assert (found[-1], sorted(found)) == ("own/owls.txt", [one.document for one in index.documents()])
