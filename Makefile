PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: quickstart test test-ci test-slow gpu lint docs paper

quickstart: .venv/installed
	$(BIN)/stepmark run quickstart

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --quiet

test-ci: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --quiet -m 'ci and not slow'

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --quiet -m slow

# Tests and times the learners on a GPU, and rewrites that table in docs/speed.md.
gpu: .venv/installed-dev
	$(BIN)/python benchmarks/gpu.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	$(BIN)/mypy --platform win32

# Rewrites the tables in docs/ that come from declarations.
docs: .venv/installed-dev
	STEPMARK_WRITE_DOCS=1 $(BIN)/pytest --quiet tests/test_docs.py -k tables

# Takes hours, and resumes. Then rewrites the tables and figures of the founding study.
paper: .venv/installed
	$(BIN)/python -m benchmarks.paper --train $(if $(STEPMARK_UNITY_DATA),--frames "$(STEPMARK_UNITY_DATA)/gridworld_frames.npz")

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv"
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, with every extra"
	$(INSTALL) --editable ".[dev,cluster,contrib,onnx,tensorboard,tune,unity]"
	touch $@ .venv/installed
