import pytest

from rag_assets.parsing.language import language_of
from tests.project import OWLS, Project

GERMAN = "Die Fähren verlassen den Hafen jeden Morgen um sieben Uhr. Bei starkem Sturm bleiben sie aber an ihren Liegeplätzen."
CHINESE = "岛上的电池可以供电十二个小时。灯塔建于一八九零年，高三十米。"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("languages"))
    project.write(
        de=GERMAN,
        zh=CHINESE,
        en=OWLS,
        baum="Der alte Baum im Garten trägt im Herbst viele rote Äpfel, die wir dann gern essen.",
    )
    project.index()
    return project.open()


@pytest.mark.parametrize(
    "text, language",
    [(GERMAN, "de"), (CHINESE, "zh"), (OWLS, "en"), ("A1 | 12 | Fuse\nB2 | 7 | Cable", "en"), ("", "en")],
)
def test_a_documents_language(text, language):
    assert language_of(text) == language


def test_keywords_are_stemmed_in_the_documents_language(index):
    assert [passage.document for passage in index.search("Liegeplatz", retriever="bm25")] == ["de.txt"]
    assert [passage.document for passage in index.search("hunting", retriever="bm25")] == ["en.txt"]


@pytest.mark.parametrize(
    "question, answer",
    [
        ("Wann verlässt die Fähre den Hafen?", "sieben Uhr"),
        ("灯塔建于哪一年？", "一八九零年"),
        ("What do owls hunt?", "voles"),
    ],
)
def test_english_models_do_not_cause_a_refusal(index, question, answer):
    assert answer in index.ask(question).text


@pytest.mark.parametrize(
    "question", ["Wer gewann die Fußballweltmeisterschaft in Brasilien?", "谁赢得了世界杯足球赛的冠军？"]
)
def test_nor_do_they_let_everything_through(index, question):
    assert index.ask(question).refused
