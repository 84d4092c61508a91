PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test quick thorough lint docs install

run: $(READY)
	$(BIN)/rfc audit demo --group sex --id customer -k 5 --out runs/demo-$$(date +%Y%m%d-%H%M%S)

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "not thorough"

thorough: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m thorough

quick: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "not slow and not thorough"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(READY)
	$(BIN)/python -m docs.reference
	$(BIN)/python -m docs.outputs

install: $(READY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[cluster,dev]"
	@echo "Compiling the inner loops"
	@$(BIN)/rfc attack demo --group sex -k 5 --clusterer fair-kmeans --budget 1 --seeds 1 --replays 0 --workers 0 \
		>.venv/compiling.log 2>&1
	touch $@
