"""Writing a report's files, under names that every file system takes."""

import hashlib
import re
import warnings
from collections.abc import Mapping
from pathlib import Path

from ..errors import InputError


def write_files(rendered: str | bytes | Mapping[str, bytes], path: Path, results: Path) -> list[Path]:
    """Write one document to `path`, or several files to the folder of that name, less their suffix."""
    if isinstance(rendered, str | bytes):
        files, folder = {path: rendered.encode() if isinstance(rendered, str) else rendered}, None
    else:
        folder = path.with_suffix("") if path.suffix in {Path(name).suffix for name in rendered} else path
        files = {folder / file_name(name): content for name, content in rendered.items()}
    for file in files:
        if file.suffix == ".duckdb" or file.resolve() == results.resolve():
            raise InputError(f"{file}: a report would overwrite results; choose another --output")
    try:
        for file, content in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        if folder:
            _remove_leftovers(folder, files)
    except OSError as error:
        place = error.filename or path
        raise InputError(f"{place}: cannot write there ({error.strerror}); choose another --output") from error
    return list(files)


def file_name(text: str) -> str:
    """If the text has to be altered, a digest keeps it apart from similar ones."""
    if re.fullmatch(r"\w[\w.=,+@\[\]-]{0,119}", text, re.ASCII):
        return text
    return f"{hashlib.sha256(text.encode()).hexdigest()[:6]}-" + re.sub(r"[^\w.=-]+", "_", text, flags=re.ASCII)[-100:]


def _remove_leftovers(folder: Path, files: Mapping[Path, bytes]) -> None:
    """A paper would go on including an earlier report's file. One that was edited or renamed is its owner's."""
    for suffix in {file.suffix for file in files}:
        record = folder / f".stepmark-{suffix[1:]}"
        earlier = record.read_bytes().split() if record.is_file() else []
        others = (file for file in sorted(folder.iterdir()) if file.suffix == suffix and file not in files)
        for file in others if earlier else ():
            if file.is_file() and _checksum(file, file.read_bytes()) in earlier:
                file.unlink()
                warnings.warn(f"{file}: removed, since it was of an earlier report", stacklevel=1)
        record.write_bytes(b"\n".join(_checksum(*item) for item in files.items()))


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(bytes(Path(file.name)) + content).hexdigest().encode()
