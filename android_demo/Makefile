# Builds the library and the app without Gradle or Google's SDK. README.md lists the targets.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --silent
.PHONY: apk aar assets studio sizes

# These two are paths from the repository's root.
export MODEL := android_demo/build/demo/model.tflite
export CORRECTOR := android_demo/build/english.tflite
unless_given = $(if $(filter file,$(origin $1)),$(patsubst android_demo/%,%,$($1)))

BIN := $(abspath ../.venv/bin)
MIN_SDK := 24
TARGET_SDK := 35
ABIS := arm64-v8a x86_64
PAGE := 16384

APK := build/ondevice-demo.apk
STAGE := build/apk
ASSETS := build/assets
AAR := build/ondevice.aar
OPS_AAR := build/ondevice-ops.aar
OPS_LIBRARIES := $(ABIS:%=build/ops/jni/%/libondevice_ops.so)

# Each JVM here lives for seconds, in which the optimizing compiler only costs.
BRIEF := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
JAVA := java $(BRIEF)
JAVAC := javac $(BRIEF:%=-J%) -encoding UTF-8 -proc:none -Xlint:all,-classfile,-options,-path -Werror
JARS := build/jars/build
ANDROID := $(JARS)/org.robolectric.android-all.jar
ONNXRUNTIME := $(JARS)/com.microsoft.onnxruntime.onnxruntime.jar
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
studio: assets build/tables/tables.h

sizes: $(APK) build/cases/exported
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

EXPORTER := $(wildcard ../export/*.py ../export/*/*.py $(patsubst %,../ondevice/%/*.py,models projection corrector))

build/demo/model.tflite: ../ondevice/assets/intents.csv $(EXPORTER)
	$(BIN)/ondevice train $< --out $(@D)

build/english.tflite: ../ondevice/assets/corrector.keras $(EXPORTER)
	$(BIN)/ondevice export $< --out $@

assets: $(call unless_given,MODEL) $(call unless_given,CORRECTOR)
	cd .. && $(BIN)/python android_demo/tools/assets.py -- "$$MODEL" "$$CORRECTOR" $(abspath $(ASSETS))

# ---- The library

# package-info.java is compiled apart: JSpecify mentions modules, at which javac warns for Java 8.
build/library/classes.jar: $(call sources,library/src/main/java) build/tflite/unpacked
	$(call fresh,$(@D)/classes)
	$(JAVAC) --release 8 -d $(@D)/classes $(filter-out %-info.java,$(filter %.java,$^)) \
		-cp $(call joined,$(ANDROID) $(TFLITE) $(ONNXRUNTIME))
	javac -nowarn --release 8 -d $(@D)/classes $(filter %-info.java,$^) -cp $(JARS)/org.jspecify.jspecify.jar
	rm -f $@ && cd $(@D)/classes && zip -qrX ../classes.jar .

$(AAR): build/library/classes.jar library/consumer-rules.pro library/src/main/AndroidManifest.xml
	$(call manifest,library,ondevice.android) >$(<D)/AndroidManifest.xml
	cp library/consumer-rules.pro $(<D)/proguard.txt
	touch $(<D)/R.txt
	rm -f $@ && cd $(<D) && zip -qX ../$(@F) AndroidManifest.xml classes.jar proguard.txt R.txt

# ---- The custom ops

OPS := ../ondevice/ops
OPS_SOURCES := ops/jni.c $(filter-out %/tensorflow_adapter.c,$(wildcard $(OPS)/*.c))
cpu = $(patsubst arm64-v8a,aarch64,$1)
CLANG = clang --target=$(call cpu,$*)-linux-android$(MIN_SDK) -fuse-ld=lld -fPIC -shared -nostdlib

build/tables/tables.h: $(OPS)/tables.py $(wildcard ../ondevice/projection/*)
	mkdir -p $(@D)
	$(BIN)/python -c 'from ondevice.ops.tables import header; print(header())' >$@

build/bionic/%/libc.so: ops/bionic.h | $(JARS)/fetched
	mkdir -p $(@D)
	for name in pthread stdlib string; do cp $< $(@D)/$$name.h; done
	grep -oP '\w+(?=\(.*\);$$)' $< | sed 's/.*/void &(void) {}/' \
		| $(CLANG) -fno-builtin -w -Wl,-soname,libc.so -x c - -o $@

# OD_PORTABLE leaves out AVX2, whose detection needs the NDK's run-time library. NEON is always there.
build/ops/jni/%/libondevice_ops.so: $(OPS_SOURCES) $(wildcard $(OPS)/*.h) build/tables/tables.h build/bionic/%/libc.so
	mkdir -p $(@D)
	$(CLANG) -std=c11 -O3 -Wall -Wextra -Werror -DOD_PORTABLE -fvisibility=hidden \
		-fstack-protector-strong -nostdlibinc -Ibuild/bionic/$* -Ibuild/tables -I$(OPS) $(OPS_SOURCES) \
		-Lbuild/bionic/$* -lc -s -Wl,-soname,$(@F),--no-undefined \
		-Wl,-z,max-page-size=$(PAGE),-z,common-page-size=$(PAGE) -o $@

$(OPS_AAR): $(OPS_LIBRARIES) ops/src/main/AndroidManifest.xml
	$(call manifest,ops,ondevice.android.ops) >build/ops/AndroidManifest.xml
	touch build/ops/R.txt
	$(BIN)/python -m zipfile --create build/ops/classes.jar
	rm -f $@ && cd build/ops && zip -qrX ../$(@F) AndroidManifest.xml classes.jar R.txt jni

# ---- The app

build/app/resources.apk: $(call sources,app/src/main/res) app/src/main/AndroidManifest.xml | $(JARS)/fetched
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

# The app has neither onnxruntime nor JSpecify, so the two classes that name them stay out.
build/app/classes.dex: build/app/classes.jar
	$(call fresh,$(@D)/merged)
	for jar in $< $(TFLITE); do unzip -qo $$jar '*.class' -d $(@D)/merged; done
	unzip -q build/library/classes.jar -x '*/OnnxEngine.class' '*/package-info.class' -d $(@D)/merged
	$(JAVA) -cp $(JARS)/com.jakewharton.android.repackaged.dalvik-dx.jar com.android.dx.command.Main \
		--dex --min-sdk-version=$(MIN_SDK) --output=$@ $(@D)/merged

# Models and native code are stored uncompressed and on page boundaries, to be mapped in place.
$(APK): assets build/app/classes.dex $(OPS_LIBRARIES) build/debug.keystore
	rm -rf $(STAGE) && mkdir -p $(STAGE)/lib
	cp -r $(ASSETS) $(STAGE)/assets
	cp build/tflite/runtime/LICENSE $(STAGE)/assets/tflite-licence.txt
	cp -r $(ABIS:%=build/tflite/runtime/jni/%) build/ops/jni/* $(STAGE)/lib
	cp build/app/classes.dex $(STAGE)
	cp build/app/resources.apk $(STAGE)/unaligned.zip
	cd $(STAGE) && zip -qrDX -n .so:.tflite unaligned.zip classes.dex assets lib
	zipalign -f $(PAGE) $(STAGE)/unaligned.zip $@
	apksigner sign --ks build/debug.keystore --ks-pass pass:android --v1-signing-enabled false \
		--v4-signing-enabled false $@

include tests/tests.mk
