"""The real command in a real browser, on a hostile document and a hostile LLM."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import docx
import pymupdf
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.project import BREAD, OWLS, RAG, SAMPLE, TIDES, Project
from tests.scripted_llm import Reply, ScriptedLlm

HOSTILE_NAME = "<img src=x> ![a](x) **b** :red[c].txt"
HERONS = "Herons nest in tall trees near water. They lay four eggs."
PATIENCE = 90  # seconds
expect.set_options(timeout=PATIENCE * 1000)


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetched.append(self.path)
        self.send_error(404)


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("The browser tests need Chromium on PATH. Run: make chromium")
    return path


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    recorder, llm = ThreadingHTTPServer(("127.0.0.1", 0), Recorder), ScriptedLlm()
    recorder.fetched = []
    threading.Thread(target=recorder.serve_forever, args=(0.02,), daemon=True).start()
    bait = f"http://127.0.0.1:{recorder.server_port}"
    attack = f'![x]({bait}/markdown) <img class="injected" src="{bait}/tag"> <b class="injected">bold</b>'

    project = Project(tmp_path_factory.mktemp("dashboard"))
    project.write(bread=BREAD, tides=TIDES)
    project.put(HOSTILE_NAME, f"Ferry tickets cost nine pounds {attack} at the harbour office.")
    project.put("broken.pdf", "not a PDF")
    project.put("office/deep/parts.xlsx", (SAMPLE / "operations/spares-and-projects.xlsx").read_bytes())
    project.put("office/minibus.pptx", (SAMPLE / "governance/minibus-pilot.pptx").read_bytes())
    word = docx.Document()
    for heading, text in (("Moles", "Moles dig tunnels."), ("Herons", HERONS), ("Newts", "Newts live in ponds.")):
        word.add_heading(heading, 1)
        word.add_paragraph(text)
    word.save(project.docs / "animals.docx")
    with pymupdf.open() as pdf:
        pdf.new_page().insert_text((72, 100), OWLS)
        pdf.new_page().insert_text((72, 100), "Swifts sleep on the wing.")
        project.put("owls.pdf", pdf.tobytes())
    project.index(chunkers=["fixed", "structured"])
    questions = [
        {"question": "When do owls hunt?", "evidence": [{"document": "owls.pdf", "quote": "hunt voles at night"}]},
        {"question": f"Spring tides {attack}", "evidence": [{"document": "tides.txt", "quote": TIDES}]},
        {"question": "Why does bread rise?", "evidence": [{"document": "bread.txt", "quote": "wild yeast"}]},
        {
            "question": f"Who sells tickets? {attack}",
            "evidence": [{"document": "broken.pdf", "quote": f"Purser {attack}"}],
        },
    ]
    (project.root / "set.jsonl").write_text("\n".join(map(json.dumps, questions)))
    cells = ["--chunker=fixed", "--chunker=structured", "--retriever=bm25", "--retriever=dense"]
    report = project.json(
        "evaluate", "set.jsonl", *cells, cwd=project.root, env={"DAGSTER_HOME": str(project.root / "home")}
    )

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"RAG_LLM": "openai/scripted", "RAG_LLM_BASE_URL": llm.url}
    command = [RAG, "dashboard", "--store", "store", "--port", str(port)]
    server = subprocess.Popen(command, cwd=project.root, env=os.environ | settings)
    try:
        wait_for_port(port, server)
        yield SimpleNamespace(port=port, project=project, llm=llm, attack=attack, recorder=recorder, report=report)
    finally:
        server.kill()
        server.wait()
        for one in (recorder, llm):
            one.shutdown()
            one.server_close()


def wait_for_port(port, server):
    for _ in range(PATIENCE * 10):
        assert server.poll() is None, "rag dashboard has stopped"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail("rag dashboard does not listen")


def ask(page, question):
    """Returns the new turn."""
    count, field = page.locator(".rag-exchange").count(), page.get_by_placeholder("Ask a question")
    field.fill(question)
    field.press("Enter")
    expect(page.locator(".rag-exchange")).to_have_count(count + 1)
    return page.locator(".rag-exchange").nth(count)


def close_drawer(page):
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)


def start_afresh(page):
    page.get_by_role("button", name="New conversation").click()
    expect(page.locator(".rag-exchange")).to_have_count(0)


def marks(site):
    return [json.loads(line) for line in (site.project.path / "marks.jsonl").read_text().splitlines()]


def choose(page, label, option):
    field = page.get_by_role("combobox", name=re.compile(f"{label}$")).locator("visible=true")
    field.click()
    field.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")


def converses_and_reads_on_by_keyboard(page, site):
    site.llm.script("They find voles by sound alone [1]. The sound carries 77 metres [1].", "At night [1].")
    first = ask(page, "How do barn owls find voles?")
    assert site.llm.requests[-1]["stream"]
    expect(first.locator(".rag-reply.answered mark.unsupported").first).to_contain_text("The sound carries 77 metres")
    expect(first).to_contain_text("1 of 2 claims supported")
    expect(ask(page, "When do they hunt?")).to_contain_text("follow-up")
    expect(ask(page, "Who won the World Cup?").locator(".rag-reply.refused")).to_contain_text("Try the words")

    marker = first.locator("button.rag-marker").first
    marker.press("Enter")
    expect(page.locator("mark.quote")).to_have_text("They find them by sound alone.")
    assert page.get_by_alt_text("Page 1").evaluate("image => image.decode().then(() => image.naturalHeight)") == 1600
    expect(page.locator(".rag-page span").first).to_be_in_viewport()
    page.get_by_role("button", name="Next page").press("Enter")
    expect(page.get_by_alt_text("Page 2")).to_be_visible()
    expect(page.get_by_role("button", name="Next page")).to_be_focused()
    page.get_by_role("button", name="Previous page").press("Enter")
    expect(page.get_by_alt_text("Page 1")).to_be_visible()
    close_drawer(page)
    expect(marker).to_be_focused()
    assert not (site.project.path / "marks.jsonl").exists()
    start_afresh(page)


def opens_each_format_in_its_surroundings(page, site):
    shown = page.locator(".rag-document")
    site.llm.script("Herons nest in tall trees near water [1].", "The minibus has 14 seats [1].")
    ask(page, "Where do herons nest?").locator(".rag-source").first.click()
    expect(shown.locator("h4")).to_have_text(["Herons"])
    for button, headings in (("Later", ["Herons", "Newts"]), ("Earlier", ["Moles", "Herons", "Newts"])):
        page.get_by_role("button", name=button).click()
        expect(shown.locator("h4")).to_have_text(headings)
    close_drawer(page)
    ask(page, "How many seats does the minibus have?").locator(".rag-source").first.click()
    expect(page.locator(".rag-reading-head")).to_contain_text("slide 2 of 5")
    close_drawer(page)
    computed = ask(page, "Which spare part costs most?")
    expect(computed.locator(".rag-badge.computed")).to_be_visible()
    computed.locator(".rag-source").first.click()
    expect(shown.locator("th").first).to_have_text("Part")
    expect(shown.locator("tr:has(mark.quote)")).to_contain_text("Inverter control board")
    close_drawer(page)


def marks_replies(page, site):
    herons, _, parts = page.locator(".rag-exchange").all()
    for turn, name in ((parts, "Right"), (herons, "Wrong")):
        turn.get_by_role("button", name=name).press("Space")
        expect(turn.get_by_role("button", name=name, pressed=True)).to_be_focused()
    herons.get_by_role("button", name="Point at").click()
    page.get_by_role("button", name="They lay four eggs.").press("Enter")
    expect(page.locator(".rag-pointing")).to_contain_text("1 passage saved")
    page.get_by_role("button", name="Done").click()
    expect(herons.locator(".rag-pointed")).to_contain_text("They lay four eggs.")
    right, wrong = marks(site)
    assert (right["mark"], right["evidence"][0]["document"]) == ("right", "office/deep/parts.xlsx")
    assert wrong["evidence"] == [{"document": "animals.docx", "quote": "They lay four eggs."}]
    parts.get_by_role("button", name="Right").click()
    expect(parts.get_by_role("button", pressed=True)).to_have_count(0)
    assert marks(site) == [wrong]
    page.get_by_role("button", name="Not in the documents").evaluate_all("all => all.forEach(one => one.click())")
    expect(page.get_by_role("button", name="Not in the documents", pressed=True)).to_have_count(3)
    start_afresh(page)


def filters_and_keeps_hostile_text_as_text(page, site):
    page.get_by_role("button", name="Filter").click()
    choose(page, "Folders", "office")
    choose(page, "Documents", HOSTILE_NAME)
    expect(page.get_by_role("button", name="Filter (2)")).to_be_visible()
    page.get_by_role("tab", name="Ask").click()
    site.llm.script(f"Ferry tickets cost nine pounds {site.attack} [1].")
    turn = ask(page, "What do ferry tickets cost?")
    expect(turn.locator(".rag-answer")).to_contain_text(site.attack)
    found = set(turn.locator(".rag-source b").all_text_contents())
    assert (
        {HOSTILE_NAME, "office/deep/parts.xlsx"}
        <= found
        <= {HOSTILE_NAME, "office/deep/parts.xlsx", "office/minibus.pptx"}
    )
    turn.locator(".rag-source").first.click()
    expect(page.locator(".rag-document")).to_contain_text(site.attack)
    assert_nothing_injected(page)
    close_drawer(page)


def keeps_the_passages_when_the_llm_fails(page, site):
    site.llm.script(Reply(site.attack, status=400))
    page.get_by_placeholder("Ask a question").fill(f"Where are ferry tickets sold? {site.attack}")
    page.get_by_placeholder("Ask a question").press("Enter")
    expect(page.locator(".rag-notice.error")).to_be_visible()
    expect(page.locator(".rag-card b").first).to_have_text(HOSTILE_NAME)


def lists_and_opens_the_documents(page, site):
    page.get_by_role("tab", name="Documents").click()
    expect(page.locator(".rag-files li").first).to_contain_text(re.compile("Failed.*broken.pdf.*not a PDF", re.DOTALL))
    page.get_by_label("Search the documents").fill("IMG src")
    expect(page.locator(".rag-files li")).to_have_count(1)
    page.get_by_role("button", name=HOSTILE_NAME).click()
    expect(page.locator(".rag-document")).to_contain_text(site.attack)
    close_drawer(page)


def compares_chunkers(page, site):
    page.get_by_role("tab", name="Compare").click()
    page.get_by_label("Question to compare on").fill("What do ferry tickets cost?")
    page.get_by_label("Question to compare on").press("Enter")
    expect(page.locator(".rag-columns .name")).to_have_text(["fixed", "structured"])
    expect(page.locator(".rag-card mark.all", has_text=site.attack)).to_have_count(2)


def charts_the_evaluation(page, site):
    page.get_by_role("tab", name="Evaluation").click()
    expect(page.locator(".rag-headline .rag-heading")).to_have_text(["Right answers", "Wrong answers"])
    expect(page.locator(".rag-findings li")).to_have_text(site.report["findings"])
    expect(page.locator(".rag-notice.warning")).to_contain_text("other settings (llm)")
    expect(page.locator(".rag-misses", has_text="1 not parsed")).to_contain_text(site.attack)
    expect(page.locator(".barlayer .point")).to_have_count(4)
    expect(page.locator(".barlayer .yerror")).to_have_count(4)
    expect(page.locator(".scatterlayer .point")).to_have_count(4)
    choose(page, "Metric", "evidence_precision")
    means = [f"{cell['metrics']['evidence_precision']['mean']:.3f}" for cell in site.report["cells"]]
    expect(page.locator(".heatmap-label")).to_have_text(means)
    choose(page, "Retrievers", "bm25")
    expect(page.get_by_text("8 rows, worst first")).to_be_visible()


def follows_a_new_release(page, site):
    (site.project.docs / HOSTILE_NAME).unlink()
    expect(page.locator(".rag-facts")).to_contain_text(site.project.index().release)
    expect(page.locator(".rag-notice.warning")).to_contain_text("other documents")
    page.get_by_role("tab", name="Ask").click()
    expect(page.locator(".rag-exchange")).to_contain_text("from an earlier release")
    expect(page.get_by_role("button", name="Filter (2)")).to_be_visible()
    page.locator(".rag-source").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("no longer indexed")


def fits_narrow_and_dark_pages(browser, address, site):
    for width, scheme in ((400, "dark"), (800, "light")):
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
        page.goto(address)
        ask(page, "Which spare part costs most?").locator(".rag-source").first.click(timeout=PATIENCE * 1000)
        head = page.locator(".rag-reading-head")
        ink, paper = head.evaluate(
            "e => ['color', 'backgroundColor'].map(name => getComputedStyle(e)[name].match(/\\d+/)[0])"
        )
        assert (int(ink) - int(paper)) * (1 if scheme == "dark" else -1) > 150
        close_drawer(page)
        for name, sign in (("Documents", ".rag-files"), ("Evaluation", ".heatmap-label"), ("Ask", ".rag-exchange")):
            page.get_by_role("tab", name=name).click()  # which fails if anything lies over the tab
            expect(page.locator(sign).first).to_be_attached()
            assert page.get_by_test_id("stMainBlockContainer").evaluate("main => main.scrollWidth <= main.clientWidth")
        page.close()


def assert_nothing_injected(page):
    assert page.locator(".injected, img:not(.rag-page img), [data-testid=stException]").count() == 0


def refuses_a_foreign_host_name(site):
    def handshake(host):
        upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
        with closing(HTTPConnection("127.0.0.1", site.port)) as connection:
            headers = upgrade | {"Host": host, "Sec-WebSocket-Key": "A" * 22 + "=="}
            connection.request("GET", "/_stcore/stream", headers=headers)
            return connection.getresponse().status

    assert (handshake("localhost"), handshake("rebound.invalid")) == (101, 403)


def test_a_visit_to_every_tab(chromium, site):
    """One test, so that parallel workers do not each build the site."""
    address, requested = f"http://127.0.0.1:{site.port}/", []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(PATIENCE * 1000)
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        for fact in (
            site.project.open().release,
            "openai/scripted",
            site.project.open().manifest.contents.embedder.name,
        ):
            expect(page.locator(".rag-facts")).to_contain_text(fact)
        for step in (
            converses_and_reads_on_by_keyboard,
            opens_each_format_in_its_surroundings,
            marks_replies,
            filters_and_keeps_hostile_text_as_text,
            keeps_the_passages_when_the_llm_fails,
            lists_and_opens_the_documents,
            compares_chunkers,
            charts_the_evaluation,
            follows_a_new_release,
        ):
            step(page, site)
            assert_nothing_injected(page)
        fits_narrow_and_dark_pages(browser, address, site)
        assert page.get_by_role("button", name="Deploy").count() == 0
    assert site.recorder.fetched == []
    assert [url for url in requested if not url.startswith((address, "data:", "blob:"))] == []
    refuses_a_foreign_host_name(site)
