# The Swift package. The root's `make swift` and `make test-swift` lead here.
PYTHON ?= python3
ROOT := ..
BUILD := $(ROOT)/build/swift
PACKAGE := $(ROOT)/dist/Ondevice
C := $(PACKAGE)/Sources/COndevice

# SwiftPM compiles every C file that it finds, so only the engine's own are copied.
C_FILES := $(addprefix engine/,$(shell cat $(ROOT)/ondevice/engine/sources.txt)) \
	$(patsubst $(ROOT)/ondevice/%,%,$(filter-out %_abi.h,$(wildcard \
	$(addprefix $(ROOT)/ondevice/,engine/*.h engine/*/*.h ops/*.h))))
RUN := $(if $(shell command -v swift),,./in-debian $(ROOT)/build/debian-13)

.PHONY: package test

# The tables are written now, so that building the package needs nothing but Swift.
package:
	rm -rf $(PACKAGE)/Sources $(PACKAGE)/Tests
	mkdir -p $(sort $(dir $(C_FILES:%=$(C)/%)))
	cp -Rp Package.swift Sources Tests $(ROOT)/LICENSE $(ROOT)/NOTICE $(PACKAGE)
	@for file in $(C_FILES); do cp -p $(ROOT)/ondevice/$$file $(C)/$$file || exit; done
	cd $(ROOT) && $(PYTHON) -B -m ondevice.ops.tables dist/Ondevice/Sources/COndevice/tables.h

test: package
	$(RUN) swift format lint --strict --recursive .
	$(RUN) env ONDEVICE_CONFORMANCE=$(abspath $(ROOT)/build/conformance) \
		swift test --package-path $(PACKAGE) --scratch-path $(BUILD) --configuration release \
		-Xswiftc -warnings-as-errors
