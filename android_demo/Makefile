# Builds the library and the app without Gradle or Google's SDK. README.md lists the targets.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --silent
.PHONY: apk aar assets studio sizes

include gradle.properties

# These two are paths from the repository's root.
export MODEL := android_demo/build/demo/model.tflite
export CORRECTOR := ondevice/assets/corrector.onnx

BIN := $(abspath ../.venv/bin)
PAGE := 16384

APK := build/ondevice-demo.apk
STAGE := build/apk
ASSETS := build/models
MODULE := build/ondevice
AAR := build/ondevice.aar
OPS_AAR := build/ondevice-ops.aar
ENGINE_LIBRARIES := $(ABIS:%=build/library/jni/%/libondevice.so)
OPS_LIBRARIES := $(OPS_ABIS:%=build/ops/jni/%/libondevice_ops.so)

# Each JVM here lives for seconds, in which the optimizing compiler only costs.
BRIEF := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
JAVA := java $(BRIEF)
JAVAC := javac $(BRIEF:%=-J%) -encoding UTF-8 -proc:none -Xlint:all,-classfile,-options,-path -Werror
JARS := build/jars/build
ANDROID := $(JARS)/org.robolectric.android-all.jar
ONNXRUNTIME := $(JARS)/com.microsoft.onnxruntime.onnxruntime.jar
JSPECIFY := $(JARS)/org.jspecify.jspecify.jar
TFLITE := build/tflite/api/classes.jar build/tflite/runtime/classes.jar

space := $() $()
joined = $(subst $(space),:,$(strip $1))
sources = $(shell find $1 -type f)
fresh = rm -rf $1 && mkdir -p $1
# Gradle adds the package, the SDK versions and the like itself, and objects to a source with them.
manifest = sed 's|<manifest [^>]*|& package="$2"><uses-sdk android:minSdkVersion="$(MIN_SDK)" $3/|' \
	$1/src/main/AndroidManifest.xml

apk: $(APK) aar
	@echo "Built android_demo/$(APK)"

aar: $(AAR) $(OPS_AAR)

# What the Gradle build takes from Python.
studio: assets build/bundled build/tables/tables.h

sizes: apk
	@$(BIN)/python tools/sizes.py build

# ---- Tools

build/jars/%/fetched: pom.xml tools/install
	bash tools/install $*
	$(call fresh,$(@D))
	mvn --quiet --batch-mode --activate-profiles $* dependency:copy-dependencies \
		-DoutputDirectory=$(@D) -Dmdep.prependGroupId -Dmdep.stripVersion
	touch $@

build/tflite/unpacked: $(JARS)/fetched
	$(call fresh,$(@D))
	unzip -q $(JARS)/org.tensorflow.tensorflow-lite.aar -d $(@D)/runtime
	unzip -q $(JARS)/org.tensorflow.tensorflow-lite-api.aar -d $(@D)/api
	touch $@

build/debug.keystore: | $(JARS)/fetched
	keytool -genkeypair -keystore $@ -storepass android -alias androiddebugkey -keyalg RSA \
		-keysize 2048 -validity 10000 -dname "CN=Android Debug" 2>/dev/null

# ---- Models

EXPORTER := $(wildcard ../export/*.py ../export/*/*.py $(patsubst %,../ondevice/%/*.py,models projection))

build/demo/model.tflite: ../ondevice/assets/intents.csv $(EXPORTER)
	$(BIN)/ondevice train $< --out $(@D)

assets: $(if $(filter file,$(origin MODEL)),build/demo/model.tflite)
	cd .. && $(BIN)/python android_demo/tools/assets.py -- "$$MODEL" "$$CORRECTOR" $(abspath $(ASSETS))

# ---- The library

PACKAGE := $(shell find ../ondevice -name '*.[ch]' -o -name '*.txt' -o -name '*.py')

# Both builds take the Gradle module that users get. The app brings its own models.
build/bundled: $(call sources,library) $(PACKAGE) ../pyproject.toml
	$(BIN)/ondevice bundle --for android --out $(MODULE)
	touch $@

# Bundling leaves a file alone if it is up to date.
$(addprefix $(MODULE)/,jni.c ondevice.c ondevice.h): build/bundled ;

# package-info.java is compiled apart: JSpecify mentions modules, at which javac warns for Java 8.
build/library/classes.jar: $(call sources,library/src/main/java) build/tflite/unpacked | build/bundled
	$(call fresh,$(@D)/classes)
	$(JAVAC) --release 8 -d $(@D)/classes $$(find $(MODULE)/src -name '[A-Z]*.java') \
		-cp $(call joined,$(ANDROID) $(TFLITE) $(ONNXRUNTIME) $(JSPECIFY))
	javac -nowarn --release 8 -d $(@D)/classes $$(find $(MODULE)/src -name '*-info.java') -cp $(JSPECIFY)
	rm -f $@ && cd $(@D)/classes && zip -qrX ../classes.jar .

$(AAR): build/library/classes.jar $(ENGINE_LIBRARIES) library/consumer-rules.pro gradle.properties library/src/main/AndroidManifest.xml
	$(call manifest,library,ondevice.android) >$(<D)/AndroidManifest.xml
	cp library/consumer-rules.pro $(<D)/proguard.txt
	touch $(<D)/R.txt
	rm -f $@ && cd $(<D) && zip -qrX ../$(@F) AndroidManifest.xml classes.jar proguard.txt R.txt jni

# ---- Native code

OPS := ../ondevice/ops
ENGINE_SOURCES := $(MODULE)/jni.c $(MODULE)/ondevice.c
OPS_SOURCES := ops/jni.c $(filter-out %/tensorflow_adapter.c,$(wildcard $(OPS)/*.c))
OPS_HEADERS := build/tables/tables.h $(wildcard $(OPS)/*.h)
JNI = $(addprefix -isystem $(dir $(realpath $(shell command -v javac)))../,include include/linux)

TARGET_arm64-v8a := aarch64-linux-android$(MIN_SDK)
TARGET_x86_64 := x86_64-linux-android$(MIN_SDK)
# The GNU EABI calls memcpy by its plain name.
TARGET_armeabi-v7a := armv7a-linux-androideabi$(MIN_SDK) -mfpu=neon -mthumb -meabi gnu
# 32-bit Arm divides in software, and Android keeps its routines for that private.
BUILTINS_armeabi-v7a = $(lastword $(wildcard /usr/lib/gcc-cross/arm-linux-gnueabi/*/libgcc.a))
CLANG = clang --target=$(TARGET_$*) -fuse-ld=lld -fPIC -shared -nostdlib

# OD_PORTABLE leaves out AVX2, which would only serve emulators. On Arm, NEON is always there.
COMPILE = $(CLANG) -Wall -Wextra -Werror -DOD_PORTABLE -fvisibility=hidden -fstack-protector-strong \
	-nostdlibinc -Ibuild/bionic/$* -Lbuild/bionic/$* -s -o $@ \
	-Wl,-soname,$(@F),--no-undefined,-z,max-page-size=$(PAGE),-z,common-page-size=$(PAGE)

build/tables/tables.h: $(OPS)/tables.py ../pyproject.toml \
		$(wildcard ../ondevice/text/*.py ../ondevice/projection/*.*)
	mkdir -p $(@D)
	$(BIN)/python -m ondevice.ops.tables $@

# These libraries only have the right names, and are not shipped.
build/bionic/%/libc.so: tools/bionic/libc.h tools/bionic/libm.h | $(JARS)/fetched
	mkdir -p $(@D)/sys
	for name in pthread stdio stdlib string sys/auxv; do cp $< $(@D)/$$name.h; done
	cp tools/bionic/libm.h $(@D)/math.h
	for name in libm libc; do \
		sed -En 's/^[a-z].*[ *](\w+)\(.*\);$$/void \1(void) {}/p; s/^extern .* (\w+);$$/long \1;/p' \
			tools/bionic/$$name.h \
		| $(CLANG) -fno-builtin -w -Wl,-soname,$$name.so -x c - -o $(@D)/$$name.so; done

# x86-64 mostly serves emulators, and its code is the longest, so it is compiled for size.
build/library/jni/%/libondevice.so: $(ENGINE_SOURCES) $(MODULE)/ondevice.h build/bionic/%/libc.so
	mkdir -p $(@D)
	$(COMPILE) -std=c99 $(if $(filter x86_64,$*),-Os,-O2) -Wno-unused-parameter \
		-fno-unroll-loops -fno-asynchronous-unwind-tables -fno-unwind-tables $(JNI) $(ENGINE_SOURCES) \
		$(BUILTINS_$*) -lm -lc -Wl,--exclude-libs,ALL,-Bsymbolic

build/ops/jni/%/libondevice_ops.so: $(OPS_SOURCES) $(OPS_HEADERS) build/bionic/%/libc.so
	mkdir -p $(@D)
	$(COMPILE) -std=c11 -O3 -I$(OPS) -Ibuild/tables $(OPS_SOURCES) -lc

$(OPS_AAR): $(OPS_LIBRARIES) ops/src/main/AndroidManifest.xml
	$(call manifest,ops,ondevice.android.ops) >build/ops/AndroidManifest.xml
	touch build/ops/R.txt
	$(BIN)/python -m zipfile --create build/ops/classes.jar
	rm -f $@ && cd build/ops && zip -qrX ../$(@F) AndroidManifest.xml classes.jar R.txt jni

# ---- The app

build/app/resources.apk: gradle.properties $(call sources,app/src/main/res) app/src/main/AndroidManifest.xml | $(JARS)/fetched
	$(call fresh,$(@D)/generated)
	$(call manifest,app,ondevice.demo,android:targetSdkVersion="$(TARGET_SDK)") \
		| sed 's|<application|& android:extractNativeLibs="false"|' >$(@D)/AndroidManifest.xml
	aapt2 compile --dir app/src/main/res -o $(@D)/compiled.zip
	aapt2 link -I /usr/share/android-framework-res/framework-res.apk --debug-mode -0 arsc \
		--manifest $(@D)/AndroidManifest.xml --version-code 1 --version-name 1.0 \
		--java $(@D)/generated -o $@ $(@D)/compiled.zip

build/app/classes.jar: $(call sources,app/src/main/java) build/app/resources.apk build/library/classes.jar
	$(call fresh,$(@D)/classes)
	$(JAVAC) --release 8 -d $(@D)/classes $(filter %.java,$^) $(@D)/generated/ondevice/demo/R.java \
		-cp $(call joined,$(ANDROID) build/library/classes.jar)
	rm -f $@ && cd $(@D)/classes && zip -qrX ../classes.jar .

# The classes that name a runtime which the app lacks stay out, as does the one that names JSpecify.
WITHOUT_tflite := OnnxSession package-info
WITHOUT_engine := $(WITHOUT_tflite) TfliteSession OpsDelegate

build/app/%.dex: build/app/classes.jar
	$(call fresh,$(@D)/$*)
	for jar in $< $(if $(filter tflite,$*),$(TFLITE)); do unzip -qo $$jar '*.class' -d $(@D)/$*; done
	unzip -q build/library/classes.jar -x $(WITHOUT_$*:%='*/%.class') -d $(@D)/$*
	$(JAVA) -cp $(JARS)/com.jakewharton.android.repackaged.dalvik-dx.jar com.android.dx.command.Main \
		--dex --min-sdk-version=$(MIN_SDK) --output=$@ $(@D)/$*

# `engine`, or `tflite` if the engine cannot run one of the models.
RUNTIME = $(shell cat $(ASSETS)/runtime.txt)

# Native code is stored uncompressed and on page boundaries, to be mapped in place.
$(APK): assets build/app/engine.dex $(ENGINE_LIBRARIES) $(OPS_LIBRARIES) build/debug.keystore
	$(call fresh,$(STAGE))
	cp -r $(ASSETS) $(STAGE)/assets
	cp -r build/library/jni $(STAGE)/lib
	if [[ $(RUNTIME) == tflite ]]; then \
		$(MAKE) build/app/tflite.dex; \
		cp build/tflite/runtime/LICENSE $(STAGE)/assets/tflite-licence.txt; \
		cp -r $(ABIS:%=build/tflite/runtime/jni/%) build/ops/jni/* $(STAGE)/lib; fi
	cp build/app/$(RUNTIME).dex $(STAGE)/classes.dex
	cp build/app/resources.apk $(STAGE)/unaligned.zip
	cd $(STAGE) && zip -qrDX -n .so unaligned.zip classes.dex assets lib
	zipalign -f $(PAGE) $(STAGE)/unaligned.zip $@
	apksigner sign --ks build/debug.keystore --ks-pass pass:android --v1-signing-enabled false \
		--v4-signing-enabled false $@

include tests/tests.mk
