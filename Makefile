PYTHON ?= python3
BIN := .venv/bin
QUICK := tests/runtime tests/chunking tests/parsing/test_text_formats.py tests/parsing/test_pdf_layout.py \
	tests/evaluation/test_statistics.py tests/evaluation/test_retrieval_metrics.py tests/answering/test_cases.py
EXTRAS_setup := pipeline,serve,dashboard,cluster
EXTRAS_dev := $(EXTRAS_setup),convert,judge,langchain,llamaindex,mlflow,dev

.PHONY: demo test test-quick test-cluster setup dev tesseract chromium strace soffice constraints

demo: setup
	$(BIN)/rag index data/raw --chunker all
	@echo
	$(BIN)/rag ask "How long can the battery supply the island during an outage?"
	@echo
	$(BIN)/rag ask "Who won the football World Cup in 2018?"
	@echo
	$(BIN)/rag evaluate data/questions.jsonl

test: dev chromium strace soffice
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist worksteal -q

# About a minute: the tests that start no server, browser or OCR, and build few stores.
test-quick: dev
	$(BIN)/ruff check .
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist worksteal -q $(QUICK)

# The tests start S3, Redis, Postgres and workers on loopback, and stop them.
test-cluster: dev .services/installed
	PATH="$(CURDIR)/.services/bin:$$PATH" $(BIN)/pytest -q tests/cluster

.services/installed:
	@command -v micromamba >/dev/null || { echo "micromamba is needed, to install SeaweedFS, Redis and Postgres."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.services --override-channels --channel conda-forge seaweedfs redis-server postgresql
	touch $@

# `make dev` adds what the tests need, torch included.
setup dev: %: .venv/installed-% tesseract

.venv/installed-%: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Python 3.11 to 3.14 is needed: make PYTHON=python3.12")'
	test -x $(BIN)/uv || ($(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv)
	$(BIN)/uv pip install --python $(BIN)/python --quiet --compile-bytecode -c constraints.txt -e '.[$(EXTRAS_$*)]'
	$(BIN)/python -m compileall -q rag_assets rag_runtime
	touch $@

tesseract chromium strace soffice:
	@sh scripts/install-tool.sh $@

# Pins every dependency again, after a change to pyproject.toml.
constraints:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate --no-header pyproject.toml -o constraints.txt
