PYTHON ?= python3
FUZZ_SECONDS ?= 300
BIN := .venv/bin
STAGED := build/staged
CONFORMANCE := build/conformance/cases.json
CORRECTORS ?= ondevice/assets/corrector.onnx
C_SOURCES := $(wildcard ondevice/ops/*.[ch] ondevice/engine/*.[ch] ondevice/engine/*/*.[ch]) \
	ondevice/ops/tables.py $(wildcard ondevice/text/*.py) \
	$(wildcard $(addprefix ondevice/projection/,spec.py trie.py *.txt))

.PHONY: demo test test-slow test-long test-install lint gate sanitize fuzz runtimes apk test-android

demo: .venv/installed
	$(BIN)/ondevice demo

# The tests' trainings are too small to share among threads, so they get processes instead.
test: .venv/installed
	OMP_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 TF_NUM_INTEROP_THREADS=1 \
		$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

# In two parts, since together they take longer than all of CI's other checks.
.PHONY: test-slow-training test-slow-others
test-slow: test-slow-others test-slow-training

test-slow-training: .venv/installed
	$(BIN)/pytest -m "slow and not long" tests/training

test-slow-others: .venv/installed runtimes
	$(BIN)/pytest -m "slow and not long" --ignore tests/test_install.py --ignore tests/training

test-long: .venv/installed
	$(BIN)/pytest -m long

test-install: .venv/installed
	$(BIN)/pytest -m slow tests/test_install.py

# mypy and import-linter do not follow the mapping of export/ to ondevice.export, so they read a
# staged copy.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(STAGED)
	$(BIN)/python setup.py -q build_py --build-lib $(STAGED)
	cd $(STAGED) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy ondevice
	cd $(STAGED) && cp ../../pyproject.toml . && ../../$(BIN)/lint-imports --no-cache

gate: .venv/installed
	bash .ci/gate

sanitize: .venv/installed
	bash .ci/sanitize

fuzz: .venv/installed
	ONDEVICE_FUZZ_SECONDS=$(FUZZ_SECONDS) $(BIN)/pytest -m slow -s tests/fuzz

apk: .venv/installed
	$(MAKE) -C android_demo apk

test-android: $(CONFORMANCE)
	$(MAKE) -C android_demo test

.PHONY: wheels test-wheels
WHEEL_PLATFORMS ?= manylinux2014_x86_64 manylinux2014_aarch64 macosx_11_0_x86_64 \
	macosx_11_0_arm64 win_amd64

wheels: .venv/installed
	rm -rf build/wheels dist/*.whl
	for platform in $(WHEEL_PLATFORMS); do \
		ONDEVICE_PLATFORM=$$platform $(BIN)/uv build --quiet --wheel --python $(BIN)/python || exit; \
	done
	@ls dist/*.whl

test-wheels: wheels conformance
	bash .ci/test-wheels

runtimes: .runtimes/installed

.PHONY: web test-web swift test-swift
# MODEL, CORRECTOR and EXAMPLES reach the shell in its environment, so any file name is safe.
BUNDLE := $(BIN)/ondevice bundle $${MODEL:+"$$MODEL"} $${CORRECTOR:+--corrector "$$CORRECTOR"}

web: .venv/installed
	CORRECTOR=$${CORRECTOR:-$${MODEL:+english}}; [ "$$CORRECTOR" != none ] || CORRECTOR=; \
		$(BUNDLE) $${EXAMPLES:+--examples "$$EXAMPLES"} --for web --out dist/web
	cd dist && npm pack --silent ./web

test-web: $(CONFORMANCE)
	$(MAKE) -C web lint test

swift: .venv/installed
	$(BUNDLE) --for swift --out dist/Ondevice

test-swift: $(CONFORMANCE)
	$(MAKE) -C swift test

.PHONY: conformance
conformance: $(CONFORMANCE)

# Small models and Python's answers, to which every binding's tests hold it.
$(CONFORMANCE): .venv/installed $(CORRECTORS) tests/samples.py tests/engine_builds.py \
		tests/corrector/golden.json $(wildcard tests/conformance/*.py ondevice/runtime/*.py) \
		$(wildcard export/*.py export/graph/*.py)
	$(BIN)/python tests/conformance/record.py $(@D) $(CORRECTORS)

# It looks for pip, since a venv that failed for want of Debian's python3-venv has a python.
.venv/installed: pyproject.toml setup.py $(C_SOURCES)
	@test -x $(BIN)/pip || $(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit(\
	"This needs Python 3.11. Name it, as in: make demo PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time, that takes a few minutes and about 4 GB."
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.runtimes/installed: .ci/install-runtimes
	PYTHON=$(PYTHON) bash $<
	touch $@
