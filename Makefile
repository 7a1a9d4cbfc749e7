PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

CLIENTS ?= .cache/clients
CLIENT_PACKAGES := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5

.PHONY: demo test lint windows clients pictures setup

demo: setup
	@$(BIN)/memtui demo

test: setup
	$(BIN)/pytest -q -n auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32

# The tests in a Windows Python under Wine. They read their own files as UTF-8; the commands that they start do not.
windows: setup
	PIP=$(BIN)/pip PYTHONUTF8=1 .ci/windows -m pytest -q -n auto --dist worksteal -rfEs $(ARGS)

pictures: setup
	$(BIN)/python docs/pictures/make.py

# The real agent clients, with a scripted model, where loopback is the only network. It needs Linux and Node 22.
clients: setup $(CLIENTS)/node_modules
	unshare --net --map-root-user sh -c 'PATH="$$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$$@"' sh \
		env -i PATH="$$(dirname "$$(command -v node)"):/usr/bin:/bin" LANG=C.UTF-8 CLIENTS="$(CLIENTS)" RECORD="$(RECORD)" \
		$(BIN)/pytest -v tests/agents/real_clients/scenarios.py tests/agents/real_clients/served_scenarios.py \
		tests/agents/real_clients/audits.py $(ARGS)

$(CLIENTS)/node_modules:
	npm install --prefix $(CLIENTS) --ignore-scripts $(CLIENT_PACKAGES)

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "memtui needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
