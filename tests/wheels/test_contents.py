"""What can be known of each wheel without running it, which for macOS is all that is known."""

import hashlib
import re
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FORMATS = {
    "manylinux2014_x86_64": "elf64-x86-64",
    "manylinux2014_aarch64": "elf64-littleaarch64",
    "macosx_11_0_x86_64": "mach-o 64-bit x86-64",
    "macosx_11_0_arm64": "mach-o arm64",
    "win_amd64": "coff-x86-64",
}
HEADER = (ROOT / "ondevice/engine/include/ondevice.h").read_text("utf-8")
EXPORTS = {
    "engine/_engine": set(re.findall(r"(?m)^ONDEVICE_API [^(]*?(ondevice_\w+)\(", HEADER)),
    "ops/_onnxruntime": {"RegisterCustomOps"},
    "ops/_tflite": {"tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"},
    "ops/_tensorflow": set(),  # It registers its ops as it is loaded.
}


def output(*command):
    return subprocess.check_output(command, text=True)


def wheel(platform):
    (path,) = ROOT.glob(f"dist/ondevice_text-*-cp311-abi3-{platform}.whl")
    return zipfile.ZipFile(path)


def libraries(platform, folder):
    suffix = ".pyd" if platform.startswith("win") else ".abi3.so"
    with wheel(platform) as archive:
        return {name: archive.extract(f"ondevice/{name}{suffix}", folder) for name in EXPORTS}


def exports(platform, library):
    if platform.startswith("win"):
        names = re.findall(r"Name: (\w+)", output("llvm-readobj", "--coff-exports", library))
        # A DLL that marks nothing for export is given these, of its start-up code.
        return set(names) - {"_CRT_INIT", "__mingw_module_is_dll", "atexit"}
    if platform.startswith("macosx"):
        trie = output("llvm-objdump", "--macho", "--exports-trie", library)
        return set(re.findall(r"(?m)^0x\w+ +_([^_]\w+)", trie))
    return set(output("llvm-nm", "-D", "--defined-only", "-j", library).split())


@pytest.mark.parametrize("platform", FORMATS)
def test_a_wheel_has_its_tag_the_package_and_no_other_platforms_code(platform):
    tracked = output("git", "-C", ROOT, "ls-files", "ondevice", "export").split()
    with wheel(platform) as archive:
        names = set(archive.namelist())
        (facts,) = (archive.read(name).decode() for name in names if name.endswith("/WHEEL"))
    assert re.findall(r"Tag: (\S+)", facts) == [f"cp311-abi3-{platform}"]
    assert "Root-Is-Purelib: false" in facts
    wanted = (name.removeprefix("ondevice/") for name in tracked)
    assert {f"ondevice/{name}" for name in wanted} <= names
    assert sum(name.endswith((".so", ".pyd", ".lib", ".pdb")) for name in names) == len(EXPORTS)


@pytest.mark.parametrize("platform", FORMATS)
def test_a_library_exports_its_interface_and_needs_only_the_system(platform, tmp_path):
    system = r"lib(c|m|dl|pthread)\.so\.\d|ld-linux.*|/usr/lib/libSystem\.B\.dylib"
    system += r"|KERNEL32\.dll|api-ms-win-crt-.*"
    for name, library in libraries(platform, tmp_path).items():
        headers = output("llvm-objdump", "--private-headers", library)
        assert f"file format {FORMATS[platform]}\n" in headers
        assert exports(platform, library) == EXPORTS[name]
        needed = re.search(
            r"(?s)NeededLibraries \[(.*)\]", output("llvm-readobj", "--needed-libs", library)
        )[1].split()
        assert needed
        assert all(re.fullmatch(rf"{system}|@rpath/{Path(library).name}", each) for each in needed)
        if platform.startswith("manylinux"):
            assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 17
        if platform.startswith("macosx"):
            assert re.findall(r"minos (\S+)", headers) == ["11.0"]


@pytest.mark.parametrize("platform", [name for name in FORMATS if "x86-64" in FORMATS[name]])
def test_avx2_is_there_with_the_question_whether_it_runs(platform, tmp_path):
    for library in libraries(platform, tmp_path).values():
        code = output("llvm-objdump", "--disassemble", library)
        assert all(word in code for word in ("cpuid", "xgetbv", "%ymm"))
        assert "\tpaddb" in code or "\tpxor" in code  # the SSE2 kernels


def test_the_signatures_that_apple_silicon_demands_are_valid(tmp_path):
    for library in libraries("macosx_11_0_arm64", tmp_path).values():
        headers = output("llvm-objdump", "--private-headers", library)
        start = int(re.search(r"LC_CODE_SIGNATURE\s+cmdsize \d+\s+dataoff (\d+)", headers)[1])
        content = Path(library).read_bytes()
        directory = content[start + struct.unpack_from(">I", content, start + 16)[0] :]
        magic, _, _, _, hashes, _, _, pages, signed, size, _, _, page_bits = struct.unpack_from(
            ">9I4B", directory
        )
        assert (magic, signed, size) == (0xFADE0C02, start, 32)
        page = 1 << page_bits
        found = (content[at : min(at + page, signed)] for at in range(0, signed, page))
        digests = b"".join(hashlib.sha256(each).digest() for each in found)
        assert digests == directory[hashes : hashes + pages * size]
