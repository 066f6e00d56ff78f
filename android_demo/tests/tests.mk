# The tests' part of the Makefile. They run what was built: the AAR's classes, and the APK's native
# libraries, with tests/native/shim.c in the place of Android's C library.
.PHONY: test test-jvm test-activity test-package

TEST_JARS := build/jars/test
ROBOLECTRIC := build/jars/robolectric
JUNIT := $(TEST_JARS)/junit.junit.jar $(TEST_JARS)/org.hamcrest.hamcrest-core.jar
UNDER_TEST := build/app/classes.jar build/library/classes.jar $(TFLITE) $(JUNIT)
DEX_READERS := $(JARS)/com.jakewharton.android.repackaged.dalvik-dx.jar \
	$(TEST_JARS)/org.codehaus.mojo.animal-sniffer.jar
JVM_CLASSPATH := $(call joined,$(UNDER_TEST) $(ONNXRUNTIME) $(DEX_READERS) $(ANDROID))
ACTIVITY_CLASSPATH := $(call joined,$(UNDER_TEST) $(ROBOLECTRIC)/* $(ANDROID))
ON_ANDROID_LIBRARIES := LD_LIBRARY_PATH=$(CURDIR)/build/shim/x86_64:$(CURDIR)/$(STAGE)/lib/x86_64
WITHOUT_CHATTER := 2>&1 | sed '/VERBOSE: Replacing/d'

# `make test-jvm ONLY=Corrector` runs one class.
ONLY := *
JVM_TESTS = $(subst /,.,$(patsubst tests/jvm/%.java,%,$(wildcard tests/jvm/*/*/$(ONLY)Test.java)))

test:
	$(MAKE) --jobs=2 --output-sync test-jvm test-activity test-package

# Neither apt nor Maven can run twice at once.
$(TEST_JARS)/fetched: | $(JARS)/fetched
$(ROBOLECTRIC)/fetched: | $(TEST_JARS)/fetched

# The JVM starts in Turkish, where "I" is not the capital of "i". The comparisons add English.
test-jvm: build/tests/jvm/compiled build/cases/expected.json build/shim/x86_64/libc.so $(APK)
	$(ON_ANDROID_LIBRARIES) $(JAVA) -Duser.language=tr -Duser.country=TR \
		-cp $(<D):$(JVM_CLASSPATH) org.junit.runner.JUnitCore $(JVM_TESTS) $(WITHOUT_CHATTER)

test-activity: build/tests/activity/compiled build/shim/x86_64/libc.so $(APK)
	$(ON_ANDROID_LIBRARIES) $(JAVA) -Drobolectric.usePreinstrumentedJars=false \
		-Drobolectric-deps.properties=$(<D)/sdks.properties --add-opens java.base/java.io=ALL-UNNAMED \
		-cp '$(<D):$(ACTIVITY_CLASSPATH)' org.junit.runner.JUnitCore ondevice.demo.MainActivityTest \
		$(WITHOUT_CHATTER)

test-package: build/tests/jvm/compiled build/cases/expected.json $(ABIS:%=build/shim/%/libc.so) build/run_arm64 apk
	$(ON_ANDROID_LIBRARIES) $(BIN)/pytest -q tests

# ---- Files from Python

build/cases/exported: tests/export_cases.py build/demo/model.tflite build/english.tflite $(wildcard ../tests/released/*/files.tar.xz)
	$(call fresh,$(@D))
	TF_CPP_MIN_LOG_LEVEL=3 PYTHONPATH=../tests $(BIN)/python $< build
	touch $@

build/cases/expected.json: tests/record_answers.py build/cases/exported ../tests/corrector/golden.json $(wildcard ../ondevice/runtime/*.py)
	PYTHONPATH=../tests $(BIN)/python $< $(@D) >$@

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
	printf '%s\n' android_resource_apk=$(APK) android_merged_manifest=build/app/AndroidManifest.xml \
		android_custom_package=ondevice.demo >$(@D)/com/android/tools/test_config.properties
	touch $@

# ---- Android's native libraries on glibc

ARM64_GLIBC := /usr/aarch64-linux-gnu
GLIBC_x86_64 := clang -fuse-ld=lld
GLIBC_arm64-v8a := clang -fuse-ld=lld --target=aarch64-linux-gnu -nostdlib -nostdlibinc \
	-isystem $(ARM64_GLIBC)/include -L$(ARM64_GLIBC)/lib

build/shim/%/libc.so: tests/native/shim.c build/tflite/unpacked | $(TEST_JARS)/fetched
	$(call fresh,$(@D))
	readelf --wide --dyn-syms build/tflite/runtime/jni/$*/*.so | grep -oP 'UND \K\w+(?=@LIBC)' \
		| grep -vxFf <(grep -oP '^EXPORT\(\K\w+' $<) | sed 's/.*/FORWARD(&)/' >$(@D)/forwarded.h
	echo 'LIBC {};' >$(@D)/versions
	$(GLIBC_$*) -O1 -Wall -Werror -fPIC -shared -I$(@D) $< -Wl,--version-script=$(@D)/versions -lm -lc -o $@
	for name in libdl libm liblog; do ln -s libc.so $(@D)/$$name.so; done

build/run_arm64: tests/native/run_model.c build/shim/arm64-v8a/libc.so | $(APK)
	$(GLIBC_arm64-v8a) -O1 -Wall -Werror $(ARM64_GLIBC)/lib/crt1.o $< \
		-L$(STAGE)/lib/arm64-v8a -ltensorflowlite_jni -londevice_ops -lc -Wl,--allow-shlib-undefined -o $@
