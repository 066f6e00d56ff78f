"""Chooses a file's format by its name, and writes a graph with its metadata."""

import json
from pathlib import Path

from ondevice.export.graph.builder import Graph
from ondevice.export.graph.index import EngineContents, build_index, engine_checksum
from ondevice.export.graph.onnx_graph import OnnxGraph
from ondevice.export.graph.tflite_graph import TfliteGraph
from ondevice.runtime.container import checksum, entry_span
from ondevice.runtime.metadata import FORMAT_VERSION, Metadata, entry_checksum

_ANY_CHECKSUM = "0" * 8
_SPARE_ROOM = 8  # for offsets that gain a digit


def new_graph(path: Path) -> Graph:
    return OnnxGraph() if path.suffix.lower() == ".onnx" else TfliteGraph()


def write_graph(
    graph: Graph, path: Path, metadata: Metadata, engine: EngineContents | None = None
) -> None:
    """With `engine`, the file gets the index that the C engine needs."""
    entry = {
        "format_version": FORMAT_VERSION,
        **metadata,
        "oldest_runtime": graph.oldest_runtime,
        "operators": graph.operators(),
        "bytes_by_part": graph.bytes_by_part(),
    }

    def text(crc32: str) -> bytes:
        whole = {**entry, "entry_crc32": entry_checksum(entry), "crc32": crc32}
        return json.dumps(whole, ensure_ascii=False, separators=(",", ":")).encode()

    # In TFLite the weights follow the entry, so a longer entry moves the weights that it indexes.
    # Room for the entry grows until it is enough, and spaces fill what is left over.
    room = len(text(_ANY_CHECKSUM))
    while True:
        content = graph.serialize(b" " * room)
        if engine is not None:
            entry["engine"] = build_index(engine, content, entry_span(content))
            labels = entry.get("labels", [])
            entry["engine_crc32"] = engine_checksum(content, labels, entry["engine"])
        if len(written := text(checksum(content))) <= room:
            break
        room = len(written) + _SPARE_ROOM
    span = entry_span(content)
    filled = written[:-1].ljust(room - 1) + b"}"
    path.write_bytes(content[: span.start] + filled + content[span.stop :])
