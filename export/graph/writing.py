"""Chooses a file's format by its name, and writes a graph with its metadata."""

import json
from pathlib import Path

from ondevice.export.graph.builder import Graph
from ondevice.export.graph.onnx_graph import OnnxGraph
from ondevice.export.graph.tflite_graph import TfliteGraph
from ondevice.runtime.container import checksum
from ondevice.runtime.metadata import FORMAT_VERSION, Metadata, entry_checksum


def new_graph(path: Path) -> Graph:
    return OnnxGraph() if path.suffix.lower() == ".onnx" else TfliteGraph()


def write_graph(graph: Graph, path: Path, metadata: Metadata) -> None:
    entry = {
        "format_version": FORMAT_VERSION,
        **metadata,
        "oldest_runtime": graph.oldest_runtime,
        "operators": graph.operators(),
        "bytes_by_part": graph.bytes_by_part(),
    }
    entry["entry_crc32"] = entry_checksum(entry)

    def serialized(crc32: str) -> bytes:
        text = json.dumps({**entry, "crc32": crc32}, ensure_ascii=False, separators=(",", ":"))
        return graph.serialize(text.encode())

    # The checksum leaves the entry out, and both entries have one length, so the rest stays put.
    path.write_bytes(serialized(checksum(serialized("0" * 8))))
