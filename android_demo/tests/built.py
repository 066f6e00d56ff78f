"""Where the Makefile leaves what the tests check."""

import os
import subprocess
from pathlib import Path

HOME = Path(__file__).parents[1]
BUILD = HOME / "build"
APK = BUILD / "tests/app/demo.apk"
CASES = HOME / os.environ["CONFORMANCE"]
RELEASED = BUILD / "released/0.3.0"
ABIS = ("arm64-v8a", "armeabi-v7a", "x86_64")


def run(*command, **options):
    """The standard output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, **options)
    assert done.returncode == 0, done.stdout.decode(errors="replace") + done.stderr.decode()
    return done.stdout
