"""The version of the results format, which records, plans and the DuckDB file all carry."""

from ..errors import InputError

FORMAT_VERSION = 2


def check_format(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source}: written in results format {version}, but this Stepmark reads up to {FORMAT_VERSION}; "
            "upgrade Stepmark, or choose another --results"
        )
