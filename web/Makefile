# The npm package and a model's page. The root's `make web` and `make test-web` lead here.
PYTHON ?= python3
ROOT := ..
BUILD := $(ROOT)/build/web
DIST := $(ROOT)/dist
ENGINE := $(ROOT)/ondevice/engine
NPX := node_modules/.bin
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' $(ROOT)/pyproject.toml)
TARBALL := $(BUILD)/ondevice-$(VERSION).tgz

# Debian's clang if it has all the parts, and otherwise zig, which PyPI has for every system.
ifneq ($(and $(wildcard /usr/lib/wasm32-wasi/libc.a),$(shell command -v wasm-ld), \
	$(wildcard $(shell clang --target=wasm32-wasi -print-libgcc-file-name 2>/dev/null))),)
# The stack goes below the data, as zig puts it, so that overflowing it would trap.
WASM_CC := clang --target=wasm32-wasi -Wl,--stack-first
else
UVX := $(BUILD)/uv/bin/uvx
WASM_CC := $(UVX) --from ziglang==0.17.1 python-zig cc -target wasm32-wasi
endif
SOURCES := src/glue.c $(addprefix $(ENGINE)/,$(shell cat $(ENGINE)/sources.txt))
HEADERS := $(wildcard $(ENGINE)/*.h $(ENGINE)/*/*.h $(ROOT)/ondevice/ops/*.h)
EXPORTS := malloc free $(addprefix ondevice_,open label_count label threshold is_multi_label \
	max_bytes scores explain slot_count slot_name slot_value parse \
	corrector_open corrector_state_new corrector_keep)

.PHONY: dist lint test benchmark
.DELETE_ON_ERROR:

# MODEL, CORRECTOR and EXAMPLES reach the script in its environment, so any file name is safe.
dist: $(TARBALL)
	mkdir -p $(DIST)
	cp $(TARBALL) $(DIST)
	cd $(ROOT) && node web/tools/page.js dist

lint: $(TARBALL)
	$(NPX)/prettier --check --log-level warn .
	$(NPX)/eslint .
	$(NPX)/tsc -p tsconfig.scripts.json

test: $(TARBALL)
	TARBALL=$(abspath $(TARBALL)) node --expose-gc --test --test-concurrency=1 tests/*.test.js

benchmark: $(TARBALL) $(BUILD)/peer/node_modules
	cd $(ROOT) && node web/tools/benchmark.js

node_modules/installed: package.json
	npm install --silent
	touch $@

$(BUILD)/uv/bin/uvx:
	$(PYTHON) -m venv $(BUILD)/uv
	$(BUILD)/uv/bin/pip install --quiet uv

$(BUILD)/peer/node_modules:
	npm install --silent --prefix $(@D) onnxruntime-web

$(BUILD)/tables.h: $(ROOT)/ondevice/ops/tables.py $(ROOT)/pyproject.toml \
		$(wildcard $(ROOT)/ondevice/text/*.py) \
		$(wildcard $(ROOT)/ondevice/projection/*.py $(ROOT)/ondevice/projection/*.txt)
	mkdir -p $(@D)
	cd $(ROOT) && $(PYTHON) -B -m ondevice.ops.tables build/web/tables.h

$(BUILD)/engine.wasm: $(SOURCES) $(HEADERS) $(BUILD)/tables.h Makefile | $(UVX)
	$(WASM_CC) -std=c99 -O2 -DNDEBUG -Wall -Wextra -msimd128 -mbulk-memory -mnontrapping-fptoint \
		-msign-ext -mexec-model=reactor -s -I$(BUILD) -I$(ENGINE)/include $(SOURCES) -o $@ \
		$(EXPORTS:%=-Wl,--export=%) -Wl,-z,stack-size=262144,--max-memory=2147483648

$(TARBALL): $(BUILD)/engine.wasm node_modules/installed tools/bundle.js tsconfig.json \
		$(wildcard src/*.ts page/*.ts)
	$(NPX)/tsc
	node tools/bundle.js $(BUILD)
	cd $(BUILD) && npm pack --silent ./package
