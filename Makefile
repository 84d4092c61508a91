PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test lint install

run: $(READY)
	$(BIN)/rfc attack digits --clusterer sfd,fsc,kfc --search racos --fraction 0.15 --budget 50 --seeds 5 \
		--out runs/digits-$$(date +%Y%m%d-%H%M%S)

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(READY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[cluster,dev]"
	touch $@
