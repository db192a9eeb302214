PYTHON ?= python3
VENV ?= .venv
RECIPE ?= animouv-quick
BIN := $(VENV)/bin
GAME := $(patsubst %-quick,%,$(RECIPE))

.PHONY: quickstart test test-integrations lint bench

quickstart: $(VENV)/.has-train
	$(BIN)/cabriola train $(RECIPE) --out runs/$(RECIPE) --resume
	$(BIN)/cabriola evaluate $(GAME) runs/$(RECIPE)/final.safetensors greedy

test: $(VENV)/.has-test
	$(BIN)/pytest -n 2 --dist worksteal

# To run only some: make test-integrations ONLY="rllib oldest"
test-integrations:
	$(PYTHON) tests/integrations/run.py $(ONLY)

# mypy cannot follow the package mapping in pyproject.toml, so it reads a tree of links.
lint: $(VENV)/.has-lint $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	mkdir -p build/typing/cabriola
	for folder in agents envs scripts training; do ln -sfn ../../../$$folder build/typing/cabriola/$$folder; done
	cd build/typing && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml -p cabriola

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/.has-%
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
