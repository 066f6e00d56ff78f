import pytest

from ondevice.data.options import Reading
from ondevice.data.reading import stream_examples


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def read():
    return lambda data, **options: list(stream_examples(data, Reading(**options)))
