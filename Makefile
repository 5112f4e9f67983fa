PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CORE := pyproject.toml CMakeLists.txt $(shell find cpp -type f -not -path 'cpp/tests/*')
CPP := $(shell find cpp -name '*.cpp' -o -name '*.h')

.PHONY: setup demo test test-cpp lint format verify bench clean

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: $(CORE) | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/.full: $(CORE) constraints.txt | $(BIN)/python
	$(PIP) --editable '.[learn,embed,cluster,dev]' $(if $(CI),--config-settings=cmake.define.POLYSIM_WERROR=ON)
	@touch .venv/.base $@

.venv-peers/.ready: bench/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	@touch $@

setup: .venv/.full

demo: .venv/.base
	rm -rf demo
	$(BIN)/polysim generate living --graphs 1000000 --out demo

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

# setarch: ThreadSanitizer cannot start where addresses are widely randomized.
test-cpp: setup
	set -e; export PATH="$(CURDIR)/$(BIN):$$PATH"; for checks in address,undefined thread; do \
	  folder=build/$${checks%%,*}; \
	  cmake -S . -B $$folder -G Ninja -DCMAKE_BUILD_TYPE=Debug -DPOLYSIM_WERROR=ON \
	    -DPOLYSIM_SANITIZE=$$checks --log-level=WARNING; \
	  cmake --build $$folder; \
	  $(if $(shell command -v setarch),setarch -R) $$folder/engine_tests; \
	done

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: setup
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

verify: .venv/.base
	$(BIN)/python bench/verify.py $(if $(QUICK),--quick)

bench: setup .venv-peers/.ready
	$(BIN)/python bench/run.py

clean:
	rm -rf .venv .venv-peers build demo
