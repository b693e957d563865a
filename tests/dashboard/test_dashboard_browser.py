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

import pymupdf
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.project import BREAD, OWLS, RAG, TIDES, Project
from tests.scripted_llm import Reply, ScriptedLlm

HOSTILE_NAME = "<img src=x> ![a](x) **b** :red[c].txt"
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
    with pymupdf.open() as pdf:
        pdf.new_page().insert_text((72, 100), OWLS)
        project.put("owls.pdf", pdf.tobytes())
    project.index(chunkers=["fixed", "structured"])
    questions = [
        {"question": "When do owls hunt?", "evidence": [{"document": "owls.pdf", "quote": "hunt voles at night"}]},
        {"question": f"Spring tides {attack}", "evidence": [{"document": "tides.txt", "quote": TIDES}]},
        {"question": "Why does bread rise?", "evidence": [{"document": "bread.txt", "quote": "wild yeast"}]},
    ]
    (project.root / "set.jsonl").write_text("\n".join(map(json.dumps, questions)))
    cells = ["--chunker=fixed", "--chunker=structured", "--retriever=bm25", "--retriever=dense", "--no-answers"]
    report = project.json(
        "evaluate", "set.jsonl", *cells, cwd=project.root, env={"DAGSTER_HOME": str(project.root / "home")}
    )

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"RAG_LLM": "openai/scripted", "RAG_LLM_BASE_URL": llm.url, "RAG_RERANK_THRESHOLD": "-100"}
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


def submit(page, question):
    field = page.get_by_placeholder("Ask a question").locator("visible=true")
    field.fill(question)
    field.press("Enter")


def choose(page, label, option):
    field = page.get_by_role("combobox", name=re.compile(f"{label}$")).locator("visible=true")
    field.click()
    field.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")


def asks_and_shows_the_page(page, site):
    site.llm.script("They find voles by sound alone [1]. The sound carries 77 metres [1].")
    submit(page, "How do barn owls find voles?")
    expect(page.locator(".rag-answer.answered")).to_contain_text("They find voles by sound alone")
    assert site.llm.requests[-1]["stream"]
    expect(page.locator(".rag-answer mark.unsupported")).to_contain_text("The sound carries 77 metres")
    expect(page.locator("mark.quote")).to_have_text("They find them by sound alone.")
    image = page.get_by_alt_text("Page 1")
    assert image.evaluate("image => image.decode().then(() => image.naturalHeight)") == 1600
    expect(page.locator(".rag-page span").first).to_be_visible()
    page.locator(".rag-source summary").first.click()
    expect(image).to_be_hidden()
    page.locator("a.rag-marker").first.click()
    expect(image).to_be_visible()


def keeps_hostile_text_as_text(page, site):
    site.llm.script(f"Ferry tickets cost nine pounds {site.attack} [1].")
    choose(page, "Filter", f"path={HOSTILE_NAME}")
    submit(page, "What do ferry tickets cost?")
    expect(page.locator(".rag-answer.answered")).to_contain_text(site.attack)
    expect(page.locator(".rag-source summary b")).to_have_text([HOSTILE_NAME])
    expect(page.locator(".rag-source .rag-text")).to_contain_text(site.attack)
    assert_nothing_injected(page)


def keeps_the_passages_when_the_llm_fails(page, site):
    site.llm.script(Reply(site.attack, status=400))
    submit(page, "Where are ferry tickets sold?")
    expect(page.locator(".rag-notice.error")).to_be_visible()
    expect(page.locator(".rag-answer")).to_have_count(0)
    expect(page.locator(".rag-source summary b")).to_have_text([HOSTILE_NAME])
    assert_nothing_injected(page)


def compares_chunkers(page, site):
    page.get_by_role("tab", name="Compare").click()
    expect(page.get_by_role("button", name="Compare")).to_be_visible()
    submit(page, "What do ferry tickets cost?")
    expect(page.locator(".rag-columns .name")).to_have_text(["fixed", "structured"])
    expect(page.locator(".rag-card mark.all", has_text=site.attack)).to_have_count(2)


def charts_the_evaluation(page, site):
    page.get_by_role("tab", name="Evaluation").click()
    expect(page.locator(".rag-findings li")).to_have_text(site.report["findings"])
    expect(page.locator(".barlayer .point")).to_have_count(4)
    expect(page.locator(".barlayer .yerror")).to_have_count(4)
    expect(page.locator(".scatterlayer .point")).to_have_count(4)
    choose(page, "Metric", "evidence_precision")
    means = [f"{cell['metrics']['evidence_precision']['mean']:.3f}" for cell in site.report["cells"]]
    expect(page.locator(".heatmap-label")).to_have_text(means)
    table = page.get_by_test_id("stDataFrame")
    table.scroll_into_view_if_needed()
    expect(table.locator("td", has_text=site.attack).first).to_be_attached()
    choose(page, "Retrievers", "bm25")
    expect(page.get_by_text("6 rows, worst first")).to_be_visible()


def follows_a_new_release(page, site):
    site.project.write(moles="Moles dig tunnels under the orchard.")
    expect(page.locator(".rag-facts")).to_contain_text(site.project.index().release)
    expect(page.locator(".rag-facts")).to_contain_text("5 indexed")
    page.get_by_role("tab", name="Ask").click()
    expect(page.locator(".rag-notice.info:visible")).to_contain_text("Ask again")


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
            asks_and_shows_the_page,
            keeps_hostile_text_as_text,
            keeps_the_passages_when_the_llm_fails,
            compares_chunkers,
            charts_the_evaluation,
            follows_a_new_release,
        ):
            step(page, site)
        assert_nothing_injected(page)
        assert page.get_by_role("button", name="Deploy").count() == 0
    assert site.recorder.fetched == []
    assert [url for url in requested if not url.startswith((address, "data:", "blob:"))] == []
    refuses_a_foreign_host_name(site)
