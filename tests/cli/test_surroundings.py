"""What is shown around a citation, in the terminal and in the dashboard."""

from rag_assets.browsing.surroundings import REACH, after, around, before, blocks_in, pages_in
from rag_assets.conditions import parse_conditions


def test_reading_on_from_any_place_reaches_all_of_a_document_and_nothing_twice(sample):
    for name in (document.document for document in sample.documents()):
        document = sample.parsed(name)
        for start in range(0, len(document.text), 997):
            spans = [around(document, start, start + 1)]
            assert spans[0][0] <= start < spans[0][1]
            while span := before(document, spans[0]):
                spans.insert(0, span)
            while span := after(document, spans[-1]):
                spans.append(span)
            assert "".join("".join(document.text[slice(*span)] for span in spans).split()) == "".join(
                document.text.split()
            )


def test_turning_the_pages_ends_at_the_last(sample):
    document, span, seen = sample.parsed("operations/battery-maintenance-manual.pdf"), (0, 0), []
    while span := after(document, span):
        seen.append(pages_in(document, span))
    assert seen == [[1], [2], [3]]


def test_rows_deep_in_a_table_come_whole_and_under_their_header(project):
    project.put("parts.csv", "Part,Cost\n" + "".join(f"valve {number},{number}\n" for number in range(5000)))
    project.index(chunk_size=20_000)
    document = project.open().parsed("parts.csv")
    start = document.text.index("valve 2500")
    header, rows = (
        document.text[block.start : block.end] for block in blocks_in(document, around(document, start, start + 5))
    )
    assert (header, len(rows) < 3 * REACH, "valve 2500 | 2500" in rows) == ("Part | Cost", True, True)
    assert all(row.split()[1] == row.split()[3] for row in rows.splitlines())


def test_several_folders_can_be_chosen_and_each_has_its_subfolders(sample):
    def found(where):
        return {one.document.partition("/")[0] for one in sample.search("member battery board", 200, where=where)}

    assert found({"path": {"under": ["member", "governance/reports/", "member-handbook.md"]}}) == {
        "governance",
        "member-handbook.md",
    }
    assert found(parse_conditions(["path^=members/", "path^=operations/"])) == {"members", "operations"}
