# The Swift package's tests. The root's `make test-swift` leads here.
ROOT := $(abspath ..)
BUILD := $(ROOT)/build/swift
CONFORMANCE := $(ROOT)/build/conformance
RUN := $(if $(shell command -v swift),,./in-debian $(ROOT)/build/debian-13)

.PHONY: test
test:
	$(ROOT)/.venv/bin/ondevice bundle $(CONFORMANCE)/multi-int8-builtin.tflite --for swift \
		--corrector english --out $(BUILD)/Ondevice
	$(RUN) swift format lint --strict --recursive .
	$(RUN) env ONDEVICE_CONFORMANCE=$(CONFORMANCE) swift test --package-path Tests \
		--scratch-path $(BUILD)/scratch --configuration release -Xswiftc -warnings-as-errors
