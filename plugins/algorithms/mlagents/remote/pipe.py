"""What passes between Stepmark and the trainers' process. It is read with `pickle.load`."""

import pickle
from typing import IO, Any

REFUSED, FAILED, DONE = "refused", "failed", "done"
"""How a request ended."""


class Refusal(Exception):
    """The user's input is at fault. Each argument is one problem, with its cure."""


def send(stream: IO[bytes], message: Any) -> None:
    _Pickler(stream, protocol=5).dump(message)
    stream.flush()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """numpy 1 cannot read the pickles of numpy 2. It is not imported, so that a Python without it can say so."""
        if type(value).__name__ == "ndarray":
            return type(value), (value.shape, value.dtype.str, bytearray(value.tobytes()))
        return NotImplemented
