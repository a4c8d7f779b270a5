PYTHON ?= python3
# Where the tools live. To use an environment of your own, such as the conda one: make test VENV=$CONDA_PREFIX
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(if $(filter .venv,$(VENV)),.venv/.ready)
FORMAT ?= png

ifneq ($(wildcard ../shared/data),)
export SMALLCOHORT_DATA ?= $(abspath ../shared/data)
endif

.PHONY: help demo all test figures lab site bench clean

help: ## List these targets
	@awk -F':.*## ' '/^[a-z]+:.*## / {printf "  make %-8s %s\n", $$1, $$2}' Makefile

demo: $(READY) ## Run every notebook on the simulated school, into build/demo/ (no download)
	$(BIN)/smallcohort run --demo --out build/demo $(ARGS)

all: $(READY) ## Run every notebook on the public data, rewriting notebooks/, results/ and figures/
	$(BIN)/smallcohort run $(ARGS)

test: $(READY) ## Lint, check types and run the tests (no download)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

figures: $(READY) ## Redraw every figure from results/ (FORMAT=pdf for PDF)
	$(BIN)/smallcohort figures --format $(FORMAT)

lab: $(READY) ## Open copies of the notebooks in JupyterLab, in lab/, which git ignores
	@mkdir -p lab/notebooks lab/data .cache && cp -R docs figures results lab/ && cp data/*.csv data/README.md lab/data/
	@ln -sfn ../.cache lab/.cache
	@for file in notebooks/*.ipynb; do \
		test -e lab/$$file || cp $$file lab/$$file; \
		cmp -s $$file lab/$$file || echo "Kept your lab/$$file. Delete it to get the published one."; \
	done
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/jupyter lab --notebook-dir lab --LabApp.default_url=/lab/tree/notebooks/10_findings.ipynb $(ARGS)

site: $(READY) ## Build the findings, the notebooks and the manual as web pages, in build/site/
	$(BIN)/smallcohort site

bench: $(READY) ## Run the benchmarks and print every ratio (ARGS=NAME for one, ARGS=saved to print the last)
	$(BIN)/python -m benchmarks $(ARGS)

clean: ## Drop the cache and build/
	rm -rf .cache build

.venv/.ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "This needs Python 3.11 or newer. Name one: make PYTHON=python3.13 ..." or 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary --constraint constraints.txt --editable ".[test,site]"
	$(BIN)/python -m compileall -q lib
	touch $@
