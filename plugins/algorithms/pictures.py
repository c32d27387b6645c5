"""Which observations SB3 takes for pictures. A features extractor counts on the same under our learners."""

from typing import Any

from benchmark_core import is_image

SMALLEST_CNN_INPUT = 36


def is_scaled_image(space: Any) -> bool:
    """SB3's own idea of a picture."""
    return is_image(space) and (space.low == 0).all() and (space.high == 255).all()


def is_transposed(space: Any) -> bool:
    """Whether SB3 moves its last axis to the front."""
    return is_scaled_image(space) and space.shape[0] > min(space.shape)


def fits_cnn(space: Any) -> bool:
    return is_scaled_image(space) and sorted(space.shape)[1] >= SMALLEST_CNN_INPUT
