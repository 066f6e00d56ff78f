# Runs the checks for which .ci/run lacks the systems or the time.
# It has passed actionlint, and has not yet run.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  MODEL: build/conformance/multi-int8-builtin.tflite

jobs:
  build:
    name: The wheels, and Python's answers
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - run: make wheels conformance
      - uses: actions/upload-artifact@v4
        with:
          name: built
          path: |
            dist/*.whl
            build/conformance

  long:
    name: Whole trainings with the real teachers
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - run: make test-long

  desktop:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/download-artifact@v4
        with: { name: built }
      - name: Install this run's wheel, and then its dependencies
        run: |
          python -m pip install --no-index --no-deps --find-links dist ondevice-text
          python -m pip install "ondevice-text[train,web]" pytest setuptools
      - run: python -P -m pytest -c tests/wheels/pytest.ini tests/wheels/installed
      - name: Bundle for the web, and for C
        run: |
          for platform in web c; do
            ondevice bundle "$MODEL" --corrector english --for "$platform" --out "build/$platform"
          done
          node --input-type=module -e '
            import { corrector } from "./build/web/bundled.js";
            if ((await corrector()).correct("a quetsion") !== "a question") process.exit(1);'
          gcc -O2 build/c/*.c -lm -o build/c/example
          build/c/example "$MODEL" "will it rain"

  android:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/download-artifact@v4
        with: { name: built }
      - name: Install this run's wheel, and then its dependencies
        run: |
          python -m pip install --no-index --no-deps --find-links dist ondevice-text
          python -m pip install ondevice-text
      - uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: "17" }
      - uses: gradle/actions/setup-gradle@v5
        with: { gradle-version: "9.3.1" }
      - name: Let the emulator use the processor's virtualization
        run: sudo chmod a+rw /dev/kvm
      - run: make -C android_demo studio MODEL="$MODEL" BIN="$(dirname "$(command -v ondevice)")"
      - uses: reactivecircus/android-emulator-runner@v2
        with:
          api-level: 35
          arch: x86_64
          script: make -C android_demo test-device

  ios:
    needs: build
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/download-artifact@v4
        with: { name: built }
      - name: Install this run's wheel, and then its dependencies
        run: |
          python -m pip install --no-index --no-deps --find-links dist ondevice-text
          python -m pip install ondevice-text
      - run: ondevice bundle "$MODEL" --corrector english --for swift --out build/swift/Ondevice
      - working-directory: swift/Tests
        env:
          TEST_RUNNER_ONDEVICE_CONFORMANCE: ${{ github.workspace }}/build/conformance
        run: |
          phone=$(xcrun simctl list devices available --json |
            jq -r '[.devices[][] | select(.name | startswith("iPhone"))][0].udid')
          xcodebuild test -scheme OndeviceTests-Package -configuration Release -destination "id=$phone"
