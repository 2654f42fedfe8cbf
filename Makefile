PYTHON ?= python3
BIN := .venv/bin
CONDA := $(shell command -v micromamba || command -v conda)

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/salientshape demo --datasets datasets.yaml

# PYTEST_FLAGS=--neural adds the tests that download the pretrained models.
test: .venv/dev-installed $(if $(CONDA),.tools/bin/minio)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(PYTEST_FLAGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA is the folder that docs/benchmarks.md describes. ONLY names other benchmarks than the main set.
bench: .venv/dev-installed $(if $(CONDA),.tools/bin/minio)
	$(BIN)/python -m benchmarks "$(or $(DATA),$(error Name the data: make bench DATA=FOLDER))" $(ONLY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# PySODMetrics is only a reference for the tests, and its pins would hold back numpy and OpenCV.
.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip install --quiet --no-deps pysodmetrics
	touch $@ .venv/installed

.tools/azurite: | .tools/bin/minio
	npm install --silent --prefix $@ azurite@3

.tools/bin/minio:
	$(CONDA) create --quiet --yes --prefix "$(CURDIR)/.tools" --override-channels -c conda-forge minio-server
