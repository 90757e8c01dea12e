PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint

demo: $(VENV)/picv.installed
	$(VENV)/bin/picv demo

test: $(VENV)/test.installed
	$(VENV)/bin/python -m pytest

lint: $(VENV)/lint.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/picv.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/test.installed $(VENV)/lint.installed: $(VENV)/%.installed: $(VENV)/picv.installed
	$(VENV)/bin/python -m pip install --quiet --editable '.[$*]'
	touch $@
