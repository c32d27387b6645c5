"""`stepmark-install-mlagents`, which makes a Python environment for ML-Agents' trainers, and finding one."""

import argparse
import os
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import platformdirs

COMMAND = "stepmark-install-mlagents"
VARIABLE = "STEPMARK_MLAGENTS"
VERSION = "1.1.0"
"""Of `mlagents`. No other is taken, so it is part of every run's fingerprint."""
LIBRARIES = [
    # ML-Agents' own choices, where they have wheels. remote/libraries.py lets it run on later ones.
    "numpy==1.23.5; python_version < '3.12'",
    "onnx==1.15.0; python_version < '3.12'",
    "protobuf==3.20.3; python_version < '3.12'",
    "cattrs<1.7",
    "pillow<13",  # later ones break its reading of PNG
    "protobuf<5",  # later ones refuse its generated code
    "setuptools<81",  # for pkg_resources
    *("attrs", "cloudpickle", "filelock", "grpcio", "h5py", "numpy", "onnx", "pyyaml", "tensorboard"),
]
_PYTHONS = ("bin/python", "Scripts/python.exe", "python.exe")
_MARK = "made-by-stepmark"


def usual_folder() -> Path:
    return Path(os.environ.get(VARIABLE) or platformdirs.user_data_path("stepmark") / "mlagents").absolute()


def python_in(place: Path) -> Path | None:
    """`place` is an environment's folder or its Python, as any platform has that."""
    homes = [place, place.parents[1]] if "/".join(place.parts[-2:]) in _PYTHONS else [place]
    candidates = [place, *(home / name for home in homes for name in _PYTHONS)]
    return next(filter(os.path.isfile, candidates), None)


def main() -> None:
    parser = argparse.ArgumentParser(
        COMMAND, description="Make a Python environment for mlagents-ppo and mlagents-sac."
    )
    parser.add_argument("folder", nargs="?", type=Path, help=f"where to make it (default: {usual_folder()})")
    folder = (parser.parse_args().folder or usual_folder()).expanduser().absolute()
    try:
        _install(folder)
    except OSError as error:
        sys.exit(f"{folder}: {error.strerror}; name another folder")
    except subprocess.CalledProcessError:
        sys.exit(f"{folder} is unfinished; correct what is reported above, and run {COMMAND} again")
    use = "Suites need not name it." if folder == usual_folder() else "Name it in the algorithm's parameter python."
    print(f"ML-Agents {VERSION} is in {folder}. {use}")


def _install(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        sys.exit(f"{folder} holds something that {COMMAND} did not make; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    venv.create(folder, with_pip=True, symlinks=sys.platform != "win32")
    pip = [str(python_in(folder)), "-I", "-m", "pip", "install"]
    torch = metadata.version("torch").partition("+")[0]  # Stepmark's own, which pip has already downloaded
    subprocess.run([*pip, f"torch=={torch}", *LIBRARIES], check=True)
    trainers = [f"mlagents=={VERSION}", f"mlagents-envs=={VERSION}"]  # they ask for Python 3.10.1 to 3.10.12
    subprocess.run([*pip, "--no-deps", "--ignore-requires-python", *trainers], check=True)


if __name__ == "__main__":
    main()
