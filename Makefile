PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test integration

run: .venv/product
	$(BIN)/ntma

# Idle threads must sleep, or they spin on the cores that the other tests need.
test: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	OMP_WAIT_POLICY=PASSIVE OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

integration: .venv/tools
	$(BIN)/pytest -m integration

.venv/product: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/tools: .venv/product requirements-dev.txt
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@
