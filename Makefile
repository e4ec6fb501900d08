# Python 3.11 is the newest one that tensorflow-addons has wheels for.
PYTHON ?= $(shell python3.11 -c 'print("python3.11")' 2>/dev/null || echo python3)
BIN := .venv/bin
READY := .venv/tpucases-ready

.DEFAULT_GOAL := help
.PHONY: help setup report upgrade test test-slow test-compiler lint swap bench baselines baselines-compiler docs names lock

help: ## list these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  make %-19s %s\n", $$1, $$2}' Makefile

setup: $(READY) ## make .venv, with the default TensorFlow

$(READY): pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q harness/tpucases
	touch $@

report: setup ## run the catalogue and write reports/latest/; ARGS="--device=tpu" goes to `tpucases run`
	$(BIN)/tpucases run --out reports/latest $(ARGS)

upgrade: setup ## name what changes between two TensorFlow versions: make upgrade FROM=2.15.1 TO=2.22.0
	$(if $(and $(FROM),$(TO)),,$(error Name both versions: make upgrade FROM=2.15.1 TO=2.22.0))
	$(BIN)/tpucases upgrade $(FROM) $(TO) --out reports/matrix $(ARGS)

test: setup ## run the project's tests and the catalogue
	$(BIN)/pytest -n 2 --device=cpu -m "not slow and not compiler" tests cases $(ARGS)

test-slow: setup ## run the long tests: the virtual TPU, JAX, rehearsals, old TensorFlow, the wheel
	$(BIN)/pytest -n 2 --device=cpu -m "slow and not compiler" tests $(ARGS)

test-compiler: setup ## run the tests that need libtpu itself, and allow no skip
	$(BIN)/pytest -n 2 --device=cpu -m compiler --allow-skips=/dev/null tests $(ARGS)

lint: setup ## run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

swap: setup ## show that swapping `broken` and `fixed` changes both verdicts of every proven case
	$(BIN)/python scripts/swap.py $(ARGS)

bench: setup ## measure speed and memory against their limits; ARGS=runner picks one, and --compiler adds libtpu
	$(BIN)/python benchmarks/run.py $(ARGS)

baselines: setup ## record the baselines that need no libtpu again, then the pages that derive from them
	$(BIN)/tpucases matrix --accept
	$(BIN)/tpucases matrix 2.19.1 --with keras==3.7.0 --accept
	$(BIN)/tpucases run --device=virtual-tpu --no-compiler --accept
	$(BIN)/tpucases matrix --framework jax --no-compiler --accept
	$(BIN)/python scripts/generate_docs.py

baselines-compiler: setup ## the same for those that need it
	$(BIN)/tpucases run --device=tpu-compiler --accept
	$(BIN)/tpucases run --device=virtual-tpu --accept
	$(BIN)/tpucases matrix --framework jax --accept
	$(BIN)/python scripts/generate_docs.py

docs: setup ## rewrite the catalogue pages, reports/compatibility.md and the totals in the README and docs/status.md
	$(BIN)/python scripts/generate_docs.py

names: setup ## record the names of each version that has a baseline, and those that moved or were dropped, for `tpucases scan`
	$(BIN)/python scripts/record_names.py
	$(BIN)/python scripts/record_moves.py
	$(BIN)/python scripts/record_libraries.py

lock: setup ## rewrite requirements.lock from pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate \
		--extra cpu --group dev pyproject.toml --output-file requirements.lock
