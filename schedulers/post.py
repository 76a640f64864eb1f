"""Where parts and their coordinator leave arrays for each other."""

from pathlib import Path

import numpy as np

Address = tuple[int, int, str]
"""Sender, receiver and subject."""

COORDINATOR = -1


class Post:
    """Arrays in this process. An array is read only in a later round than the one that wrote it."""

    def __init__(self) -> None:
        self.arrays: dict[Address, np.ndarray] = {}

    def slot(self, address: Address, shape: tuple[int, ...]) -> np.ndarray:
        """The array to write in place, the same one in every pass."""
        if address not in self.arrays:
            self.arrays[address] = np.empty(shape)
        return self.arrays[address]

    def put(self, address: Address, array: np.ndarray) -> None:
        self.arrays[address] = array

    def get(self, address: Address) -> np.ndarray:
        return self.arrays[address]

    def put_span(self, address: Address, shape: tuple[int, ...], span: slice, rows: np.ndarray) -> None:
        """Write some rows of an array of this shape."""
        self.slot(address, shape)[span] = rows

    def get_span(self, address: Address, span: slice) -> np.ndarray:
        return self.get(address)[span]


class LocalPost(Post):
    """Between threads, rows are handed over rather than copied."""

    def __init__(self) -> None:
        super().__init__()
        self.spans: dict[tuple[Address, int], np.ndarray] = {}

    def put_span(self, address: Address, shape: tuple[int, ...], span: slice, rows: np.ndarray) -> None:
        self.spans[address, span.start] = rows

    def get_span(self, address: Address, span: slice) -> np.ndarray:
        return self.spans[address, span.start]


class MappedPost(Post):
    """Arrays in memory-mapped files, which processes of one machine share without copying."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def slot(self, address: Address, shape: tuple[int, ...]) -> np.ndarray:
        if address not in self.arrays:
            # Writing the bytes now turns a full disk into an OSError; writing to a sparse map would be a bus error.
            np.save(self._path(address), np.zeros(shape))
        return self.get(address)

    def put(self, address: Address, array: np.ndarray) -> None:
        self.slot(address, array.shape)[...] = array

    def get(self, address: Address) -> np.ndarray:
        if address not in self.arrays:
            self.arrays[address] = np.asarray(np.load(self._path(address), mmap_mode="r+"))
        return self.arrays[address]

    def _path(self, address: Address) -> Path:
        return self.folder / "{} {} {}.npy".format(*address)
