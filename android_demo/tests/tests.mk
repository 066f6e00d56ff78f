# The tests' part of the Makefile. They run what was built: the AAR's classes and native libraries,
# with tests/native/shim.c in the place of Android's C library. Nothing is trained: the models are
# those of ../tests/conformance and ../tests/released.
.PHONY: test test-jvm test-activity test-package test-device

export CONFORMANCE := ../build/conformance
CASES := $(CONFORMANCE)/cases.json build/released/unpacked build/tests/rules.json
TEST_APP := build/tests/app

TEST_JARS := build/jars/test
ROBOLECTRIC := build/jars/robolectric
JUNIT := $(TEST_JARS)/junit.junit.jar $(TEST_JARS)/org.hamcrest.hamcrest-core.jar
UNDER_TEST := build/app/classes.jar build/library/classes.jar $(JUNIT)
DEX_READERS := $(JARS)/com.jakewharton.android.repackaged.dalvik-dx.jar \
	$(TEST_JARS)/org.codehaus.mojo.animal-sniffer.jar
JVM_CLASSPATH := $(call joined,$(UNDER_TEST) $(TFLITE) $(ONNXRUNTIME) $(DEX_READERS) $(ANDROID))
ACTIVITY_CLASSPATH := $(call joined,$(UNDER_TEST) $(ROBOLECTRIC)/* $(ANDROID))
with_libraries = LD_LIBRARY_PATH=$(call joined,$(patsubst %,$(CURDIR)/build/%/x86_64,shim $1))
WITH_ALL_LIBRARIES := $(call with_libraries,library/jni ops/jni tflite/runtime/jni)
WITHOUT_CHATTER := 2>&1 | sed '/VERBOSE: Replacing/d'

# `make test-jvm ONLY=Corrector` runs one class.
ONLY := *
JVM_TESTS = $(subst /,.,$(patsubst tests/jvm/%.java,%,$(wildcard tests/jvm/*/*/$(ONLY)Test.java)))

test:
	$(MAKE) --jobs=2 --output-sync test-jvm test-activity test-package

# Neither apt nor Maven can run twice at once.
$(TEST_JARS)/fetched: | $(JARS)/fetched
$(ROBOLECTRIC)/fetched: | $(TEST_JARS)/fetched

# The JVM runs in Turkish, where "I" is not the capital of "i".
test-jvm: build/tests/jvm/compiled $(CASES) build/shim/x86_64/libc.so $(TEST_APP)/built
	$(WITH_ALL_LIBRARIES) $(JAVA) -Duser.language=tr -Duser.country=TR \
		-cp $(<D):$(JVM_CLASSPATH) org.junit.runner.JUnitCore $(JVM_TESTS) $(WITHOUT_CHATTER)

test-activity: build/tests/activity/compiled build/shim/x86_64/libc.so $(TEST_APP)/built
	$(call with_libraries,tests/app/stage/lib) $(JAVA) -Drobolectric.usePreinstrumentedJars=false \
		-Drobolectric-deps.properties=$(<D)/sdks.properties --add-opens java.base/java.io=ALL-UNNAMED \
		-cp '$(<D):$(ACTIVITY_CLASSPATH)' org.junit.runner.JUnitCore ondevice.demo.MainActivityTest

test-package: build/tests/jvm/compiled $(CASES) build/shim/x86_64/libc.so $(TEST_APP)/built \
		$(addprefix build/tests/,arm64-v8a/run_tflite arm64-v8a/run_engine armeabi-v7a/run_engine)
	$(WITH_ALL_LIBRARIES) PYTHONPATH=$(CURDIR)/tests $(BIN)/pytest -q tests

# On the phone or the emulator that adb sees, with Gradle and Google's SDK, after `make studio`.
test-device:
	$(call fresh,build/tests/device)
	cp tests/jvm/ondevice/android/{Cases,ClassifierTest,CorrectorTest}.java build/tests/device
	adb push $(CONFORMANCE) /data/local/tmp/
	gradle :app:connectedDebugAndroidTest

# It lies apart, so that the tests leave the user's APK as it is.
$(TEST_APP)/built: $(CONFORMANCE)/cases.json build/app/engine.dex $(AAR) $(OPS_AAR) build/debug.keystore tools/assets.py Makefile
	$(MAKE) apk APK=$(@D)/demo.apk STAGE=$(@D)/stage ASSETS=$(@D)/models \
		MODEL=$(abspath $(<D))/conv-int8-builtin.tflite CORRECTOR=$(abspath $(<D))/corrector.onnx
	touch $@

# ---- Files from Python

../build/conformance/cases.json: FORCE
	$(MAKE) -C .. conformance

FORCE:

build/released/unpacked: $(wildcard ../tests/released/*/files.tar.xz)
	$(call fresh,$(@D))
	for archive in $^; do \
		release=$$(dirname $$archive); cp -r $$release $(@D); \
		tar -xf $$archive -C $(@D)/$$(basename $$release); done
	touch $@

build/tests/rules.json: tests/record_rules.py ../ondevice/text/casing.py
	mkdir -p $(@D)
	$(BIN)/python $< >$@

# ---- Java

build/tests/jvm/compiled: $(call sources,tests/jvm) build/app/classes.jar $(TEST_JARS)/fetched
	$(call fresh,$(@D))
	$(JAVAC) -d $(@D) -cp $(JVM_CLASSPATH) $(filter %.java,$^)
	touch $@

$(ROBOLECTRIC)/unpacked: $(ROBOLECTRIC)/fetched
	for aar in $(@D)/*.aar; do unzip -p $$aar classes.jar >$${aar%.aar}.jar; done
	touch $@

# The two files tell Robolectric to take its Android from the build, and its resources from the APK.
build/tests/activity/compiled: $(call sources,tests/activity) build/app/classes.jar $(TEST_JARS)/fetched $(ROBOLECTRIC)/unpacked
	$(call fresh,$(@D)/com/android/tools)
	$(JAVAC) -d $(@D) -cp '$(ACTIVITY_CLASSPATH)' $(filter %.java,$^)
	echo 'org.robolectric\:android-all\:$(shell grep -oP '\d+-robolectric-\d+' pom.xml)=$(abspath $(ANDROID))' >$(@D)/sdks.properties
	printf '%s\n' android_resource_apk=$(TEST_APP)/demo.apk android_merged_manifest=build/app/AndroidManifest.xml \
		android_custom_package=ondevice.demo >$(@D)/com/android/tools/test_config.properties
	touch $@

# ---- Android's native libraries on glibc

SYSROOT_arm64-v8a := /usr/aarch64-linux-gnu
SYSROOT_armeabi-v7a := /usr/arm-linux-gnueabi
cross = clang -fuse-ld=lld --target=$(notdir $1) -nostdlib -nostdlibinc -isystem $1/include -L$1/lib
GLIBC_x86_64 := clang -fuse-ld=lld
GLIBC_arm64-v8a := $(call cross,$(SYSROOT_arm64-v8a))
GLIBC_armeabi-v7a := $(call cross,$(SYSROOT_armeabi-v7a)) -march=armv7-a
PROGRAM = $(GLIBC_$*) -O1 -Wall -Werror $(SYSROOT_$*)/lib/crt1.o $< -Wl,--allow-shlib-undefined -o $@

build/shim/%/libc.so: tests/native/shim.c build/tflite/unpacked | $(TEST_JARS)/fetched
	$(call fresh,$(@D))
	readelf --wide --dyn-syms build/tflite/runtime/jni/$*/*.so | grep -oP 'UND \K\w+(?=@LIBC)' \
		| grep -vxFf <(grep -oP '^EXPORT\(\K\w+' $<) | sed 's/.*/FORWARD(&)/' >$(@D)/forwarded.h
	echo 'LIBC {};' >$(@D)/versions
	$(GLIBC_$*) -O1 -Wall -Werror -fPIC -shared -I$(@D) $< -Wl,--version-script=$(@D)/versions -lm -lc -o $@
	for name in libdl libm liblog; do ln -s libc.so $(@D)/$$name.so; done

build/tests/%/run_tflite: tests/native/run_tflite.c build/shim/%/libc.so build/ops/jni/%/libondevice_ops.so
	mkdir -p $(@D)
	$(PROGRAM) -Lbuild/tflite/runtime/jni/$* -Lbuild/ops/jni/$* -ltensorflowlite_jni -londevice_ops -lc

# The engine needs no shim: glibc has all that it calls.
build/tests/%/run_engine: tests/native/run_engine.c build/library/jni/%/libondevice.so | $(TEST_JARS)/fetched
	mkdir -p $(@D)
	for name in libc libm; do ln -sf $(SYSROOT_$*)/lib/$$name.so.6 $(@D)/$$name.so; done
	$(PROGRAM) $(JNI) -Lbuild/library/jni/$* -londevice -lc
