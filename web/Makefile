# The npm package's checks. The root's `make test-web` leads here.
ROOT := ..
BUILD := $(ROOT)/build/web
NPX := node_modules/.bin
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' $(ROOT)/pyproject.toml)

.PHONY: package lint test benchmark

# The library alone. Bundling compiles it again only if a source has changed.
package:
	$(ROOT)/.venv/bin/ondevice bundle --for web --out $(BUILD)/package
	cd $(BUILD) && npm pack --silent ./package

lint: package node_modules/installed
	$(NPX)/prettier --check --log-level warn .
	$(NPX)/eslint .
	$(NPX)/tsc -p tsconfig.scripts.json

test: package node_modules/installed
	TARBALL=$(abspath $(BUILD)/ondevice-$(VERSION).tgz) \
		node --expose-gc --test --test-concurrency=1 tests/*.test.js

benchmark: package $(BUILD)/peer/node_modules
	cd $(ROOT) && node web/tools/benchmark.js

node_modules/installed: package.json
	npm install --silent
	touch $@

$(BUILD)/peer/node_modules:
	npm install --silent --prefix $(@D) onnxruntime-web
