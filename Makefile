PYTHON ?= python3
VENV ?= .venv
RECIPE ?= animouv-quick

.PHONY: quickstart test test-slow lint docs bench test-integrations
.NOTPARALLEL: # The tasks install into one environment.

# Without make: python make.py TASK
quickstart test test-slow lint docs bench:
	@$(PYTHON) make.py $@ --venv "$(VENV)" --recipe "$(RECIPE)"

# To run only some: make test-integrations ONLY="rllib oldest"
test-integrations:
	$(PYTHON) tests/own_venvs/run.py $(ONLY)
