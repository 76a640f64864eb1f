from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from factorgraph.crowd.errors import InputError
from factorgraph.crowd.reading import ReadOptions, read
from factorgraph.crowd.reading.formats import delimited


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[2] / "inputs"


@pytest.fixture
def file(tmp_path):
    def write(content, name="labels.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def rows():
    """A data set's triples by name."""

    def named(dataset):
        items, workers, labels = (names.to_pylist() for names in (dataset.items, dataset.workers, dataset.labels))
        codes = zip(dataset.item, dataset.worker, dataset.label, strict=True)
        return [(items[item], workers[worker], labels[label]) for item, worker, label in codes]

    return named


@pytest.fixture(scope="session")
def gold_of():
    def named(dataset):
        pairs = zip(dataset.items.to_pylist(), dataset.gold, strict=True)
        return {item: dataset.labels[int(code)].as_py() for item, code in pairs if code >= 0}

    return named


@pytest.fixture(scope="session")
def assert_same():
    def compare(one, other, besides=("notes",)):
        for name in {field.name for field in fields(one)} - set(besides):
            a, b = getattr(one, name), getattr(other, name)
            assert type(a) is type(b), name
            if isinstance(a, np.ndarray):
                np.testing.assert_array_equal(a, b, err_msg=name, strict=True)
            else:
                assert a.equals(b) if isinstance(a, pa.Array) else a == b, name

    return compare


@pytest.fixture(scope="session")
def refusal():
    """The one-line message that reading gives."""

    def message(labels, options=None, **sources):
        with pytest.raises(InputError) as error:
            read(labels, options=ReadOptions(**options or {}), **sources)
        assert "\n" not in str(error.value)
        return str(error.value)

    return message


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file take the path of a large one: many blocks, and many rounds of coding."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    monkeypatch.setattr("factorgraph.crowd.reading.column.FIRST_ROUND_BYTES", 32)
    monkeypatch.setattr("factorgraph.crowd.reading.column.ROUND_BYTES", 32)
    monkeypatch.setattr("factorgraph.crowd.reading.column.RUN_SAMPLE", 2)
