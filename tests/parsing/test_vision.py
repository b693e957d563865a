import pytest

from rag_assets.parsing import image, pdf
from rag_assets.parsing.contract import ParseOptions
from rag_runtime import Settings
from rag_runtime.inference.api.providers import settings_for
from rag_runtime.store.local_files import LocalFiles
from tests.parsing.pdf_samples import BODY, Text, draw, encoded, lines, photograph, printed, table_row
from tests.scripted_llm import Reply

AROUND = [Text(72, 150, BODY), Text(72, 500, "The weir was rebuilt in spring.")]


@pytest.fixture
def options(tmp_path):
    return ParseOptions(vision_llm="openai/eyes", cache=LocalFiles(tmp_path))


def generated(document):
    return [document.text[block.start : block.end] for block in document.blocks if block.kind == "generated"]


def illustrated():
    file = draw(AROUND, AROUND)
    file[0].insert_image((72, 200, 372, 425), stream=encoded(photograph()))
    file[1].insert_image((100.3, 180.7, 300.3, 330.7), stream=encoded(photograph()))
    return file.tobytes()


def test_a_repeated_figure_is_described_once_and_stands_at_each_place(llm, options):
    llm.script("A weir.")
    document = pdf.parse(illustrated(), options)
    assert document.text.split("\n\n") == 2 * [BODY, "[Generated description] A weir.", AROUND[1].text]
    assert len(generated(document)) == 2 and document.boxes[1][2:] == (1, 72, 200, 372, 425)
    assert pdf.parse(illustrated(), options) == document
    (request,) = llm.requests
    assert request["model"] == "eyes"
    assert request["messages"][0]["content"][1]["image_url"]["url"].startswith("data:image/jpeg;base64,")


def test_charts_are_described_but_not_logos_rules_or_tables(llm, options):
    table = [cell for at in range(4) for cell in table_row(215 + 20 * at, "North", "12", "14")]
    file = draw(AROUND, AROUND, AROUND + table, AROUND)
    for page, left in [(file[0], 100), (file[3], 131.25)]:
        for at, height in enumerate([60, 150, 110]):
            page.draw_rect((left + 50 * at, 400 - height, left + 40 + 50 * at, 400), fill=(0, 0, 1))
    file[1].draw_polyline([(100, 400), (180, 250), (260, 330), (340, 220)])
    file[2].insert_image((500, 30, 540, 60), stream=encoded(photograph()))
    file[2].draw_line((72, 100), (540, 100))
    for at in range(4):
        file[2].draw_rect((70, 200 + 20 * at, 480, 220 + 20 * at), fill=(0.9, 0.9, 0.9), overlay=False)
    llm.script("Bars.", "A line.")
    document = pdf.parse(file.tobytes(), options)
    assert [document.pages_of(*block[:2]) for block in document.blocks if block.kind == "generated"] == [[1], [2], [4]]
    assert len(llm.requests) == 2


def test_a_page_of_equations_is_described(llm, options):
    file = draw(AROUND, AROUND[:1] + lines(["a + b = g (l - m)"] * 6, y=200, font="symb"))
    llm.script("A sum.")
    document = pdf.parse(file.tobytes(), options)
    assert generated(document) == ["[Generated description] A sum."]
    assert document.boxes[-1][2:] == (2, 0, 0, 612, 792)
    assert "equation" in llm.requests[0]["messages"][0]["content"][0]["text"]


def test_an_image_file_is_described_only_if_it_is_not_text(llm, options):
    llm.script("Coloured blotches.")
    document = image.parse(encoded(photograph((160, 120))), options)
    assert (document.text, document.warnings) == ("[Generated description] Coloured blotches.", [])
    assert image.parse(encoded(printed([Text(20, 30, BODY)], height=60)), options).text == BODY
    assert len(llm.requests) == 1


def test_a_decoration_adds_nothing(llm, options):
    llm.script("NONE")
    assert generated(pdf.parse(illustrated(), options)) == []


def test_a_fault_keeps_the_text_and_is_tried_again(llm, options):
    llm.script(Reply("down", status=503))
    document = pdf.parse(illustrated(), options)
    assert document.incomplete and BODY in document.text and "pages 1-2" in document.warnings[0]
    llm.script("A weir.")
    document = pdf.parse(illustrated(), options)
    assert not document.incomplete and len(generated(document)) == 2


@pytest.mark.parametrize(
    ("answering", "vision", "shared"),
    [
        (None, "gemini/flash", True),
        ("openai/small", "openai/large", True),
        ("openai/small", "gemini/flash", False),
        ("small", "gemini/flash", False),
        ("gpt-4o", "claude-sonnet-4", False),
    ],
)
def test_the_key_stays_with_its_provider(answering, vision, shared):
    settings = settings_for(vision, Settings.load(llm=answering, llm_api_key="secret"))
    assert (settings.llm_api_key is not None) == shared
