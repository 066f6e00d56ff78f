import csv
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def demo_test():
    """Model-written sentences for the demo's intents, none of them in its training data."""
    return Path(__file__).with_name("demo_test.csv")


@pytest.fixture
def table(tmp_path):
    def write(rows, name="data.csv", header=("text", "label")):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return write
