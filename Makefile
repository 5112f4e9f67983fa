PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CORE := pyproject.toml CMakeLists.txt $(shell find cpp -type f -not -path 'cpp/tests/*')
CPP := $(shell find cpp -name '*.cpp' -o -name '*.h')

.PHONY: setup demo test test-cpp test-wheel test-installs fuzz dist docs lint format verify bench clean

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

# The tests start polysim a hundred times, and some machines are set never to cache bytecode.
test: setup
	$(BIN)/python -m compileall -q python
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal

# setarch: ThreadSanitizer cannot start where addresses are widely randomized. The engine starts no
# thread, so only the tests that do, whose names begin with "threads", can show it a race.
test-cpp: setup
	set -e; export PATH="$(CURDIR)/$(BIN):$$PATH"; for checks in address,undefined thread; do \
	  folder=build/$${checks%%,*}; \
	  cmake -S . -B $$folder -G Ninja -DCMAKE_BUILD_TYPE=Debug -DPOLYSIM_WERROR=ON \
	    -DPOLYSIM_SANITIZE=$$checks --log-level=WARNING; \
	  cmake --build $$folder; \
	  $(if $(shell command -v setarch),setarch -R) $$folder/engine_tests \
	    $$(test $$checks != thread || echo --test-case=threads*); \
	done

# The wheel is built from the source archive, so it shows what that lacks.
dist: setup
	rm -rf dist
	$(BIN)/python -m build --quiet

test-wheel: dist
	.ci/install dist/*.whl

test-installs: test-wheel
	CXX=clang++ .ci/install dist/*.tar.gz
	.ci/install "git+file://$(CURDIR)"
	for extra in learn embed cluster; do .ci/install "$$(echo dist/*.whl)[$$extra]" $$extra || exit; done

# -S keeps out the editable install, so that the sanitized one is found.
fuzz: setup
	$(PIP) --no-deps --upgrade --target build/fuzz/site . --config-settings=build-dir=build/fuzz/cmake \
	  --config-settings=cmake.define.POLYSIM_SANITIZE=address,undefined
	PYTHONPATH=build/fuzz/site:$$(echo .venv/lib/*/site-packages) FUZZ_ROUNDS=$(or $(ROUNDS),1000) \
	  LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	  $(if $(shell command -v setarch),setarch -R) $(BIN)/python -S -m pytest --capture=sys tests/fuzz

docs: setup
	$(BIN)/zensical build --strict --clean

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pydoclint python/polysim
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CPP)

format: setup
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

verify: .venv/.base
	$(BIN)/python bench/verify.py $(if $(QUICK),--quick)

bench: setup .venv-peers/.ready
	$(BIN)/python -m compileall -q python
	$(BIN)/python bench/run.py

clean:
	rm -rf .venv .venv-peers build demo dist
