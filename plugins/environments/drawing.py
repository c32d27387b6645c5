"""Boards seen from above, in the colours and shapes of Unity's GridWorld."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

HEIGHT, WIDTH, MARGIN = 64, 84, 10
FLOOR, WALL = (71, 74, 79), (137, 139, 143)


class Piece(NamedTuple):
    colour: tuple[int, int, int]
    covers: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Whether the piece covers a point, given in cell widths from its centre."""


def _square(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    reach = np.maximum(abs(x), abs(y))
    return (reach > 0.3) & (reach <= 0.5)


def _plus(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (np.minimum(abs(x), abs(y)) <= 0.1) & (np.maximum(abs(x), abs(y)) <= 0.5)


def _cross(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _plus((x + y) / 2**0.5, (x - y) / 2**0.5)


AGENT = Piece((61, 195, 255), _square)
GOAL = Piece((140, 238, 151), _plus)
SMALL_GOAL = Piece(GOAL.colour, lambda x, y: _plus(2 * x, 2 * y))
OBSTACLE = Piece((238, 92, 75), _cross)


def draw(rows: int, columns: int, pieces: list[tuple[Piece, int]], cell_pixels: float) -> np.ndarray:
    """A board with each piece on its cell, counted row by row. Later pieces lie on top."""
    frame = _empty(round(rows * cell_pixels), round(columns * cell_pixels)).copy()
    pixels = frame.reshape(-1, 3)
    for piece, cell in pieces:
        pixels[_covered(piece, *divmod(cell, columns), cell_pixels, frame.shape)] = piece.colour
    return frame


@cache
def _empty(height: int, floor_width: int) -> np.ndarray:
    frame = np.full((height, floor_width + 2 * MARGIN, 3), WALL, dtype=np.uint8)
    frame[:, MARGIN:-MARGIN] = FLOOR
    return frame


@cache
def _covered(piece: Piece, row: int, column: int, cell_pixels: float, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres the piece covers. Unity does not smooth edges either."""
    y, x = np.indices(shape[:2]) + 0.5
    return np.flatnonzero(piece.covers((x - MARGIN) / cell_pixels - column - 0.5, y / cell_pixels - row - 0.5))
