"""A record's tables.npz. Its long tables are written and read in pieces, so that memory stays flat.

    evaluations             a structured array
    episodes.N, metrics.N   the N-th piece of each, as a structured array; `name` is an index into
    metrics.N.names

In format 1, `episodes` and `metrics` are whole, and `name` is text.
"""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ..plugin.text import encodable

TABLES = "tables.npz"
EPISODE = np.dtype([("step", "i8"), ("episode_return", "f8"), ("length", "i8"), ("won", "?"), ("truncated", "?")])
METRIC = np.dtype([("step", "i8"), ("name", "i4"), ("value", "f8")])
PIECE = 32_768


class TableWriter:
    def __init__(self, folder: Path) -> None:
        self._file, self._pieces = folder / TABLES, 0

    def episodes(self, rows: list[tuple]) -> None:
        self.add({f"episodes.{self._pieces}": np.array(rows, EPISODE)})

    def metrics(self, rows: list[tuple]) -> None:
        names: dict[str, int] = {}
        piece = np.array([(step, names.setdefault(name, len(names)), value) for step, name, value in rows], METRIC)
        member = f"metrics.{self._pieces}"
        self.add({member: piece, f"{member}.names": np.array(list(map(encodable, names)), str)})

    def add(self, arrays: dict[str, np.ndarray]) -> None:
        self._file.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(
            self._file, "a" if self._pieces else "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array(member, array, allow_pickle=False)
        self._pieces += 1

    def state(self) -> tuple[int, bytes]:
        return self._pieces, self._file.read_bytes() if self._pieces else b""

    def restore(self, state: tuple[int, bytes]) -> None:
        self._pieces, content = state
        self._file.parent.mkdir(exist_ok=True)
        self._file.write_bytes(content)


def read_evaluations(folder: Path) -> np.ndarray:
    with np.load(folder / TABLES) as tables:
        return tables["evaluations"]


def read_pieces(folder: Path, table: str) -> Iterator[dict[str, Any]]:
    """The columns of `episodes` or `metrics`, piece by piece. Metrics also have `names`, which `name` indexes."""
    with np.load(folder / TABLES) as tables:
        for member in tables.files:
            if member.partition(".")[0] == table and not member.endswith(".names"):
                with tables.zip.open(f"{member}.npy") as stream:
                    for piece in _pieces_of(stream):
                        columns = {name: piece[name] for name in piece.dtype.names or ()}
                        if member == "metrics":
                            columns["names"], columns["name"] = np.unique(piece["name"], return_inverse=True)
                        elif table == "metrics":
                            columns["names"] = tables[f"{member}.names"]
                        yield columns


def _pieces_of(stream: IO[bytes]) -> Iterator[np.ndarray]:
    npy.read_magic(stream)
    _, _, dtype = npy.read_array_header_1_0(stream)
    while content := stream.read(PIECE * dtype.itemsize):
        yield np.frombuffer(content, dtype)
