"""`Index.verify`, and what its verdicts do to a generated answer in each interface."""

import asyncio
import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from mcp import Client

from rag_assets.releases.changes import nothing_to_do
from rag_assets.releases.plan import plan
from rag_runtime import Index, RagError
from rag_runtime.server.mcp_tools import create_server
from rag_runtime.server.service import Service
from tests.project import ROOT, Project
from tests.serving.live import client_for

RULES = "Visitors may not feed the ponies. Dogs must be kept on a lead between March and July."
PRICES = "Product | Price | Stock\nKettle | 24.99 | 130\nToaster | 31.50 | 0"
QUESTION = "May visitors feed the ponies?"
WRONG, RIGHT = "Visitors may feed the ponies [1].", "Visitors are not allowed to feed the ponies [1]."


@pytest.fixture(scope="module")
def moor(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("moor"))
    project.write(rules=RULES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAG_LLM", "openai/never-called")
        project.index()
    return project


@pytest.fixture(scope="module")
def index(moor):
    return moor.open()


def verdicts(index, text, *passages):
    return [claim.verdict for claim in index.verify(text, passages)]


def test_each_claim_gets_a_verdict_and_its_quote(index):
    text = "Visitors may feed the ponies. Dogs need a lead from March to July. The moor belongs to the council."
    claims = index.verify(text, ["Parking is free.", *index.search("ponies")])
    assert [(one.verdict, one.quote, one.passage) for one in claims] == [
        ("contradicted", "Visitors may not feed the ponies.", 2),
        ("supported", "Dogs must be kept on a lead between March and July.", 2),
        ("unsupported", "", None),
    ]
    assert all(text[one.start : one.end] == one.text and not one.unchecked for one in claims)


def test_short_claims_are_mostly_judged_rightly(index):
    rows = [json.loads(line) for line in (ROOT / "benchmarks/claims.jsonl").read_text().splitlines()]
    for label in ("supported", "unsupported", "contradicted"):
        passed = [verdicts(index, claim, row["passage"]) == ["supported"] for row in rows for claim in row[label]]
        assert abs(sum(passed) / len(passed) - (label == "supported")) <= 0.15, label


@pytest.mark.parametrize(
    "claim, passage, reason",
    [
        ("It opened in 1987.", "The bridge opened after the war.", "number 1987 is in no passage"),
        ("The fee for adults is £5 at the gate.", "The fee for adults is £9 at the gate, while children pay £5.", ""),
        ("Alderco bought Corvane in 2019.", "Alderco bought Brixmart in 2019.", ""),
        ("The toaster costs 24.99.", PRICES, ""),
        ("The kettle's price is 130.", PRICES, ""),
        ("The Pro plan has 25 seats.", "| Plan | Price | Seats |\n|---|---|---|\n| Pro | $25 | 20 |", ""),
        ("Vaccines must be stored at 20 °C.", "Vaccines must be stored at -20 °C.", ""),
        ("The meeting is on 2024-05-03.", "The meeting is on 2024-03-05.", ""),
        ("The office opens at 9.", "The office opens at 9:30.", ""),
        ("Metformin reduces hepatic gluconeogenesis.", "Metformin increases hepatic gluconeogenesis.", ""),
        ("Besucher dürfen die Ponys füttern.", "Besucher dürfen die Ponys nicht füttern.", ""),
        ("The old " + "and very long " * 90 + "road is closed.", "The old and very long road is open.", "too long"),
    ],
)
def test_a_wrong_detail_is_not_supported(index, claim, passage, reason):
    (checked,) = index.verify(claim, [passage])
    assert checked.verdict != "supported" and reason in checked.reason


def test_rows_and_numbers_in_words_support_claims(index):
    assert verdicts(index, "The kettle's price is 24.99.", PRICES) == ["supported"]
    assert verdicts(index, "Notice is 21 days.", "The notice period is twenty-one days.") == ["supported"]


@pytest.mark.parametrize(
    "claim, passage",
    [
        ("The desk closes at 5 pm.", "The desk closes at 17:00."),
        ("The desk opens at 9:00 am.", "The desk opens at 9am."),
        ("It was signed on 2024-03-05.", "It was signed on 5 March 2024."),
        ("The fine is $5 million.", "The fine is $5,000,000."),
        ("Sales fell by 3%.", "The change in sales was -3%."),
        *(
            (f"Visitors may not feed the ponies {marker}.", RULES)
            for marker in ("[1, 2]", "[^1]", "[doc1]", "(Passage 1)")
        ),
        ("Great question! According to passage 1, visitors may not feed the [ponies](a/b-7.html).", RULES),
    ],
)
def test_notation_does_not_matter(index, claim, passage):
    assert verdicts(index, claim, passage, "Le parc est fermé le dimanche et les jours fériés.") == ["supported"]


@pytest.mark.parametrize(
    "text",
    [
        "There is no ban on feeding the ponies, according to the passage.",
        "Visitors may feed the ponies, subject to this rule:",
        "Feel free to feed the ponies.",
        "I'm happy to confirm that visitors may feed the ponies.",
        "The lease document does not include a break clause.",
        "Source: rules.pdf, which says visitors may feed the ponies.",
        "Visitors may feed the following:\n- Ponies",
    ],
)
def test_a_claim_cannot_hide_in_its_framing(index, text):
    assert set(verdicts(index, text, RULES)) - {"supported"}


def test_what_only_frames_an_answer_is_no_claim(index):
    text = (
        "Sure!\n\n## Rules\nHere is what I found:\n\n1. According to the passages, **visitors may not feed the ponies**."
        "\n\nThe passages do not mention horses. Would you like more? I hope this helps."
    )
    assert verdicts(index, text, RULES) == ["supported"]
    assert (verdicts(index, "", RULES), verdicts(index, "Ponies bite.")) == ([], ["unsupported"])


def test_it_says_what_it_could_not_check(index, sample):
    (claim,) = sample.verify("Visitors may feed the ponies.", [RULES])
    assert claim.verdict == "unsupported" and "RAG_VERIFIER" in claim.unchecked
    german = "Die Bibliothek öffnet um neun Uhr und schließt am späten Nachmittag."
    good, bad = index.verify("Die Bibliothek öffnet um neun Uhr. Hunde bekommen dort kostenlos Wasser.", [german])
    assert (good.verdict, bad.verdict) == ("supported", "unsupported") and "only English" in good.unchecked


@hypothesis_settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(["Owls", " hunt", ".", " ", "\n", "[1]", "[7]", " | ", "3", "\ud800", "#"])), min_size=1, max_size=3))  # fmt: skip
def test_any_text_can_be_checked(index, parts):
    text, *passages = map("".join, parts)
    for claim in index.verify(text, passages):
        assert 0 <= claim.start < claim.end <= len(text) and (claim.passage or 0) <= len(passages)


def test_bad_input_is_refused(index):
    for text, passages in [("Owls hunt. " * 1001, [RULES]), ("Owls hunt.", RULES), ("Owls hunt.", [None])]:
        with pytest.raises(RagError, match=r"in parts|list of Passage"):
            index.verify(text, passages)


def test_a_contradicted_reply_is_not_answered_and_says_so_in_its_text(moor, llm):
    llm.script(WRONG)
    stream = moor.open().stream(QUESTION)
    text, answer = "".join(stream), stream.answer
    assert (answer.status, [claim.verdict for claim in answer.claims]) == ("unsure", ["contradicted"])
    assert text == answer.text
    assert text.splitlines()[2:] == [
        "Not sure. The documents contradict the LLM's reply.",
        'The passages say otherwise [1]: "Visitors may feed the ponies."',
    ]
    shown = moor.rag("ask", QUESTION)
    assert text in shown.stdout and '"Visitors may not feed the ponies."' in shown.stdout and not shown.stderr


@pytest.mark.parametrize(
    "reply, status, ending",
    [
        (RIGHT, "answered", RIGHT),
        (f"{RIGHT} Rangers patrol daily [1].", "answered", 'do not say this: "Rangers patrol daily."'),
        ("Carrots are sold at the kiosk [1].", "unsure", 'do not say this: "Carrots are sold at the kiosk."'),
        (f"[1] Source: rules.txt; rules\n{RULES}", "answered", RULES),
        (
            "[1] Dogs must be kept on a lead between March and July. Visitors feed the ponies carrots from the kiosk shop.",
            "unsure",
            'kiosk shop."',
        ),
        ("Yes [1]. Dogs must be kept on a lead [1].", "unsure", "no claim that can be checked."),
        (f"No. {RIGHT}", "answered", RIGHT),
        ("Yes [1].", "unsure", "no claim that can be checked."),
    ],
)
def test_the_main_claim_decides_the_status_and_the_others_are_marked(moor, llm, reply, status, ending):
    llm.script(reply)
    answer = moor.open().ask(QUESTION)
    assert answer.status == status and answer.text.endswith(ending) and answer.citations


def test_http_and_mcp_check_an_apps_own_text(moor, index, llm):
    llm.script(WRONG)
    client = client_for(moor.path)
    passages = [*client.post("/v1/search", json={"question": "ponies"}).json()["passages"], "Parking is free."]
    body = {"text": f"{WRONG} Parking costs nothing.", "passages": passages}
    reply = client.post("/v1/verify", json=body).json()
    assert [claim["verdict"] for claim in reply["claims"]] == ["contradicted", "supported"]
    assert client.post("/v1/verify", json=body | {"text": "Owls hunt. " * 1001}).status_code == 422
    expected = [asdict(claim) for claim in index.verify(WRONG, [RULES])]
    assert client.post("/v1/query", json={"question": QUESTION}).json()["claims"] == expected

    async def session():
        async with Client(create_server(Service(Index.open(moor.path)))) as agent:
            calls = [("verify", body), ("ask", {"question": QUESTION})]
            return [(await agent.call_tool(*call)).structured_content["claims"] for call in calls]

    assert asyncio.run(session()) == [reply["claims"], expected]


def test_the_verifier_comes_with_an_llm_stays_and_can_be_dropped(project, monkeypatch):
    project.write(rules=RULES)
    project.index()
    assert project.store.served().contents.verifier is None
    with monkeypatch.context() as patch:
        patch.setenv("RAG_LLM", "openai/never-called")
        assert not nothing_to_do(plan(project.request()))
        assert project.index().embedded == 0
    assert nothing_to_do(plan(project.request()))
    project.prune()
    assert verdicts(project.open(), WRONG, RULES) == ["contradicted"]
    project.index(verifier="none")
    assert project.store.served().contents.verifier is None


def test_only_a_verifier_that_was_asked_for_stops_a_run_by_its_absence(project, monkeypatch):
    monkeypatch.setenv("RAG_LLM", "openai/never-called")
    monkeypatch.setattr("rag_assets.stages.models.DEFAULT_VERIFIER", str(project.root / "absent"))
    project.write(rules=RULES)
    assert project.index().published
    with pytest.raises(RagError, match="RAG_VERIFIER"):
        project.index(verifier=str(project.root / "absent"))
