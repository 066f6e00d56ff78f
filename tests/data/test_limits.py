import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow.parquet
import pytest

from ondevice.data.limits import MOST_CHARACTERS

HEADER = b"text,label\n"
HUGE = 3 * MOST_CHARACTERS

# Reads each file with half a gigabyte to spare, and prints why it was refused.
PROGRAM = """if True:
    import resource, sys
    import openpyxl, pyarrow.parquet, yaml
    from ondevice import OndeviceError
    from ondevice.data.reading import summarize
    used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (used + (512 << 20), resource.RLIM_INFINITY))
    for path in sys.argv[1:]:
        try:
            print(summarize(path).rows)
        except OndeviceError as error:
            print(error)
"""


def padded_workbook(path):
    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * HUGE)
    return path


def packed_parquet(path):
    table = pyarrow.table({"text": ["a" * HUGE], "label": ["b"]})
    pyarrow.parquet.write_table(table, path, compression="zstd")
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="sets a memory cap as Linux does")
@pytest.mark.slow
def test_hostile_files_are_refused_under_a_memory_cap(file, tmp_path):
    aliases = b"a: &a |\n  - x\nnlu:\n" + b"- {intent: b, examples: *a}\n" * 2
    classes = HEADER + b"".join(b"hello,%d\n" % i for i in range(20_000))
    refusals = {
        file("line.csv", HEADER + b"a" * HUGE): "line 2: more than 10,000,000 characters",
        file("cell.csv", HEADER + b'"' + b"a\n" * (HUGE // 2)): "line 2: 1 cell",
        file("wide.csv", HEADER + b"a," * (MOST_CHARACTERS // 3)): "more than 16,384 columns",
        file("label.csv", HEADER + b"a," + b"b" * 501): "more than 500 characters",
        file("classes.csv", classes): "line 10002: more than 10,000 different labels",
        file("string.json", b'[{"text": "' + b"a" * HUGE): "more than 10,000,000 characters",
        file("deep.json", b"[" * 1_000_000): "nested too deeply",
        file("deep.yml", b"[" * 100_000): "nested too deeply",
        file("aliases.yml", aliases): "an alias repeats",
        file("bomb.csv.gz", gzip.compress(HEADER + (b" " * 9999 + b"\n") * 3000)): "unpacks to",
        padded_workbook(tmp_path / "bomb.xlsx"): "unpacks to",
        packed_parquet(tmp_path / "bomb.parquet"): "unpacks to",
    }
    command = [sys.executable, "-c", PROGRAM, *refusals]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, expected in zip(said, refusals.values(), strict=True):
        assert expected in line


def test_a_text_as_long_as_a_novel_is_read(file, read):
    text = "It was a dark, stormy night.\n" * 60_000 + "The end"
    assert read(file("a.csv", f'text,label\n"{text}",a\nshort,b\n')) == [
        (text, "a"),
        ("short", "b"),
    ]
