PYTHON ?= python3
BIN := .venv/bin
PEER := .venv-peer

.PHONY: demo test lint bench install

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/skysift demo

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench ARGS="--terrain photos/"
bench: .venv/.installed $(PEER)/.installed
	$(BIN)/skysift bench --peer $(PEER)/bin/python $(ARGS)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

# Ultralytics is AGPL, so it is kept out of skysift's own environment.
$(PEER)/.installed:
	$(PYTHON) -m venv $(PEER)
	$(PEER)/bin/pip install -q 'ultralytics==8.4.*' 'sahi==0.12.*' 'trackers==2.6.*' openvino pyzmq
	touch $@
