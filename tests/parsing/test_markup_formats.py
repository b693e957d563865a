import docx
import pptx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.parsing.format_samples import blocks, epub, parse, saved


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def word_file(*paragraphs):
    file = docx.Document()
    for content in paragraphs:
        file.element.body.sectPr.addprevious(parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    return file


def texts(extension, data):
    return [text for _, text in blocks(parse(extension, data))]


def test_word_formatting_does_not_cut_a_sentence():
    raised = '<w:vertAlign w:val="superscript"/>'
    file = word_file(run("An un") + run("usual", "<w:b/>") + run(" flow of 10") + run("6", raised) + run(" litres."))
    assert texts(".docx", saved(file)) == ["An unusual flow of 10^6 litres."]


def test_tracked_changes_are_accepted():
    changes = f"<w:del><w:r><w:delText>ten</w:delText></w:r></w:del><w:ins>{run('six')}</w:ins>"
    moved = f"<w:moveFrom>{run(' now')}</w:moveFrom>{run(' euros')}<w:moveTo>{run(' now')}</w:moveTo>"
    assert texts(".docx", saved(word_file(run("Pay ") + changes + moved))) == ["Pay six euros now"]


def test_hidden_text_is_reported():
    document = parse(".docx", saved(word_file(run("Shown") + run(" secret", "<w:vanish/>"))))
    assert document.text == "Shown"
    assert "hidden text" in document.warnings[0]


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_a_note_follows_the_paragraph_that_cites_it(kind):
    file = word_file(run("It rose.") + f'<w:r><w:{kind}Reference w:id="7"/></w:r>', run("It fell."))
    notes = f'<w:{kind}s {nsdecls("w")}><w:{kind} w:id="7"><w:p>{run("In May.")}</w:p></w:{kind}></w:{kind}s>'
    content_type = getattr(CONTENT_TYPE, f"WML_{kind.upper()}S")
    part = Part(PackURI(f"/word/{kind}s.xml"), content_type, notes.encode(), file.part.package)
    file.part.relate_to(part, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))
    assert texts(".docx", saved(file)) == ["It rose.[^1]", "[^1]: In May.", "It fell."]


def test_text_boxes_and_text_that_docling_skips():
    box = f'<w:r><w:pict><v:textbox xmlns:v="urn:schemas-microsoft-com:vml"><w:txbxContent><w:p>{run("Boxed")}</w:p></w:txbxContent></v:textbox></w:pict></w:r>'
    file = word_file(run("First"), box, f'<w:dir w:val="ltr">{run("Wrapped")}</w:dir>')
    assert texts(".docx", saved(file)) == ["First", "Boxed", "Wrapped"]


def test_a_merged_cell_is_written_once():
    file = docx.Document()
    table = file.add_table(2, 3)
    for cell, text in zip(table.rows[0].cells, "abc", strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(1, 1)).text, table.cell(1, 2).text = "both", "last"
    assert texts(".docx", saved(file)) == ["a | b | c", "both |  | last"]


def test_slides_with_groups_notes_and_a_blank_one():
    file = pptx.Presentation()
    file.slides.add_slide(file.slide_layouts[6])
    slide = file.slides.add_slide(file.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    slide.shapes.add_group_shape().shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.notes_slide.notes_text_frame.text = "Say it slowly."
    document = parse(".pptx", saved(file))
    assert blocks(document) == [("heading", "Plan"), ("paragraph", "Grouped"), ("paragraph", "Say it slowly.")]
    assert (document.page_count, document.pages_of(0, len(document.text))) == (2, [2])


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Before</p><h1>Head</h1><footer>After</footer>", ["Before", "Head", "After"]),
        ("<style>p{}</style><script>let a='<p>x</p>'</script><p>Text<!-- no --></p>", ["Text"]),
        ("<div>An un<b>usual</b> <a href='x'>link</a>, <code>a&lt;b</code>.</div>", ["An unusual link, a<b."]),
        ("<p>Pay <del>ten</del><ins>six</ins><span hidden> <span>no</span> no</span>.</p>", ["Pay six."]),
        ("<p>“10<sup>6</sup>”—the 2<sup>nd</sup></p>", ["“10^6”—the 2nd"]),
        ("<ol><li>One<li>Two</ol><ul><li>Other</ul>", ["1. One", "2. Two", "- Other"]),
        ("<html><body><p>In</p></body></html><p>Out</p>", ["In", "Out"]),
        ("<table><tr><td><h2>Head</h2><p>Text</p></td></tr></table>", ["Head", "Text"]),
        ("<title/><script src='a.js'/><p>Text</p>", ["Text"]),
        ("<font>a " * 2000, [" ".join("a" * 2000)]),
        ("<table>Stray<tr><td>a<td>b<tr><td>c<td>d</table>", ["a | b\nc | d", "Stray"]),
        ("<p>One<br/>two</p><div style='display: none'>Hidden</div><div/>", ["One\ntwo"]),
    ],
    ids=range(12),
)
def test_html(html, expected):
    assert texts(".html", html.encode()) == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("windows-1251", "cp1251", "Привет, это проверка текста"),
        ("", "cp1252", "Le café est très bon à Genève"),
        ("utf-8", "utf_16", "Le café est très bon à Genève"),
    ],
)
def test_html_charsets(declared, encoding, text):
    assert parse(".htm", f'<meta charset="{declared}"><p>{text}</p>'.encode(encoding)).text == text


def test_links_and_entities_are_not_followed(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("classified")
    page = f'<!DOCTYPE html [<!ENTITY e SYSTEM "{secret.as_uri()}">]><p>Text &e;</p><iframe src="{secret}"></iframe>'
    assert parse(".xhtml", page.encode()).text == parse(".epub", epub([page])).text == "Text &e;"


def test_a_missing_chapter_is_reported():
    document = parse(".epub", epub(["<p>One</p>", None, "<p>Three</p>"]))
    assert document.text == "One\n\nThree"
    assert document.warnings[0].startswith("Section 2 of 3 is missing")


def test_pictures_are_reported_only_when_there_is_nothing_else():
    assert "only pictures" in parse(".html", b"<img src='scan.png'>").warnings[0]
    assert not parse(".html", b"<p>Text</p><img src='scan.png'>").warnings
