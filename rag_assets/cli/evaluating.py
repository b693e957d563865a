"""`rag evaluate` and `rag questions generate`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from rag_assets import progress
from rag_assets.cli.options import JsonOption, StoreOption
from rag_assets.cli.output import NOTES_SHOWN, ProgressBars, plain, show, show_json, tell
from rag_runtime import RagError, Settings
from rag_runtime.extras import require_extra
from rag_runtime.file_names import printable
from rag_runtime.store.reader import Store

if TYPE_CHECKING:
    from rag_assets.evaluation.report.report import Report
    from rag_assets.releases.plan import RunPlan

MISSES_SHOWN = 3
LONGEST_EXCERPT = 200


def evaluate(
    questions: Annotated[
        str | None,
        typer.Argument(help="JSON Lines, CSV or a BEIR folder. Default: the set last used. Marks are added."),
    ] = None,
    store: StoreOption = None,
    chunker: Annotated[list[str] | None, typer.Option(help="Only this chunker. Repeat it for more.")] = None,
    retriever: Annotated[list[str] | None, typer.Option(help="Only this retriever. Repeat it for more.")] = None,
    answers: Annotated[bool, typer.Option(help="Also write and score answers, which takes longer.")] = True,
    promote: Annotated[
        bool, typer.Option("--promote", help="Serve a cell or thresholds that are reliably better.")
    ] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Build and measure everything again.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure right and wrong answers, for each chunker and retriever, on a question set."""
    require_extra("pipeline")
    from rag_assets.defs import evaluating as jobs
    from rag_assets.defs.evaluation_assets import Evaluating
    from rag_assets.defs.instance import open_instance
    from rag_assets.evaluation.report import findings
    from rag_assets.evaluation.report.files import PAGE, copy_report
    from rag_assets.evaluation.report.staleness import staleness
    from rag_assets.releases.plan import Request, plan

    build = plan(Request(store, rebuild=rebuild))
    if questions and (folder := _unpacked_corpus(Path(questions), build)):
        build = plan(Request(store, {"docs": str(folder)}, rebuild=rebuild))
    chunkers = None if not chunker or "all" in chunker else chunker
    evaluating = Evaluating(questions=questions, chunkers=chunkers, retrievers=retriever or None, answers=answers)
    release = decision = None
    display = ProgressBars()
    with progress.watched_by(display), display.bars:
        jobs.check_before_evaluating(build, evaluating)
        with open_instance(build.store) as instance:
            report = jobs.evaluate_matrix(build.request, evaluating, instance)
            if promote:
                release, decision = jobs.promote(build.request, report, instance)
    page = copy_report(build.store) or build.store.files.address(PAGE)
    for problem in report.problems[:NOTES_SHOWN]:
        tell(f"Line {problem.line} ({problem.question}): {printable(problem.reason)}", "yellow")
    data, served = findings.as_json(report), build.store.served()
    data["stale"] = staleness(data, served.contents if served else None)
    if as_json:
        return show_json(data | {"report": page, "promoted": release, "decision": decision})
    _show_answers(report)
    show(_table(report))
    for sentence in data["findings"]:
        if not (decision and report.fit and sentence.startswith(findings.on_the_fit(report))):
            show(sentence)
    if data["stale"]:
        show(plain(data["stale"], "yellow"))
    if decision:
        show(plain(decision, "bold"))
    print(f"\nReport: {page}")


def _unpacked_corpus(questions: Path, build: "RunPlan") -> Path | None:
    """A BEIR folder brings its own documents, which a store without any can use."""
    from rag_assets.evaluation.questions.files import unpack_corpus
    from rag_assets.fingerprints import fingerprint
    from rag_assets.sources.permissions import private_cache

    if build.known_folder or "docs" in build.given or not (questions / "corpus.jsonl").is_file():
        return None
    folder = private_cache("corpora") / fingerprint(str(questions.resolve()))
    unpack_corpus(questions, folder)
    return folder


def _show_answers(report: "Report") -> None:
    from rag_assets.evaluation.report.findings import figure
    from rag_assets.evaluation.scoring.metrics import RIGHT, WRONG

    for name in (RIGHT, WRONG):
        if score := report.headline.metrics.get(name):
            show(plain(f"{name}  {figure(score)}", "bold"), plain(f" with {report.headline.strategy}", "dim"))
    for miss in sorted(report.misses, key=lambda miss: miss.status != "answered")[:MISSES_SHOWN]:
        show(plain(f"\n{miss.step.capitalize()}:", "yellow"), _on_one_line(miss.question))
        show(plain(f"  {miss.status:>8}:", "dim"), _on_one_line(miss.reply))
        show(plain("  expected:", "dim"), _on_one_line(" ".join(miss.expected)))
    if len(report.misses) > MISSES_SHOWN:
        show(plain(f"\nThe report has all {len(report.misses):,} misses.", "dim"))
    show()


def _on_one_line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_EXCERPT else f"{text[:LONGEST_EXCERPT]}…"


def _table(report: "Report") -> Table:
    from rag_assets.evaluation.report.findings import figure
    from rag_assets.evaluation.scoring.metrics import RIGHT, UTILITY, WRONG

    metrics = [RIGHT, WRONG] if report.metric == UTILITY else [report.metric or "false_refusals"]
    table = Table("Chunker", "Retriever", *metrics, "ms", "Against", box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for cell in report.cells:
        comparison = report.comparisons.get(str(cell.strategy))
        verdict = "served" if cell is report.baseline and report.is_served else ""
        if comparison:
            verdict = comparison.verdict if comparison.is_clear else "unclear"
        median = f"{timing.mean:.0f}" if (timing := cell.metrics.get("search_ms_p50")) else ""
        figures = (figure(cell.metrics.get(name), 4 - len(metrics)).replace(", ", ",") for name in metrics)
        table.add_row(*cell.strategy, *figures, median, verdict, style="bold" * (cell is report.best))
    table.add_row()
    return table


def generate(
    output: Annotated[Path, typer.Option(help="The JSON Lines file to write.")] = Path("questions.jsonl"),
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many questions.")] = 50,
    seed: Annotated[int, typer.Option(help="Chooses the passages.")] = 0,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draft a model-labelled question set from the indexed documents, with RAG_LLM."""
    require_extra("pipeline")
    from rag_assets.evaluation.questions.drafting import draft_questions
    from rag_assets.sources.permissions import mode_of_extracts

    settings = Settings.load(store=store)
    mode = mode_of_extracts(Store(settings.store))
    try:
        file = open(output, "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, mode))  # noqa: SIM115
    except OSError as error:
        raise RagError(f"Cannot create {output}: {error.strerror}. Name a new file with --output.") from None
    written, display = 0, ProgressBars()
    try:
        with file, progress.watched_by(display), display.bars:
            for question in draft_questions(Store(settings.store), settings, count, seed):
                print(json.dumps(question, ensure_ascii=False), file=file, flush=True)
                written += 1
    finally:
        if not written:
            output.unlink()
    if not written:
        raise RagError(f"{settings.llm} wrote no question with a quote that is in the documents. Try a stronger model.")
    if as_json:
        return show_json({"questions": written, "file": str(output.resolve())})
    show(f"Wrote {written} of {count} model-labelled questions to {output}. Read them before you rely on them.")
