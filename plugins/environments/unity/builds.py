"""Where a Unity build keeps its executable and its game, on each platform."""

import sys
from pathlib import Path

STAND_IN, EDITOR = "stepmark-stand-in", "editor"
_STAND_IN_MODULE = f"{__package__}.stand_in"
_SUFFIX = {"win32": ".exe", "darwin": ".app"}.get(sys.platform, ".x86_64")
_WRITTEN_BY_PLAYERS = "ML-Agents"
"""A player saves its timers in this folder, inside the build, whenever it quits."""


def command_of(player: str, folder: Path) -> list[str]:
    if player == STAND_IN:
        return [sys.executable, "-P", "-m", _STAND_IN_MODULE]
    build = _find(player, folder)
    return [str(build if build.is_file() else _inside(build)[0])]


def files_of(player: str, folder: Path) -> list[str | Path]:
    """What decides how the game plays. The executable alone is the same for every game of one Unity version."""
    if player == STAND_IN:
        return [_STAND_IN_MODULE]
    if player == EDITOR:
        return []
    build = _find(player, folder)
    if build.is_dir():
        parts = [*build.glob("Contents/*")]
    else:
        parts = [
            build,
            *_data_of(build).glob("*"),
            *build.parent.glob("UnityPlayer.*"),
            *build.parent.glob("GameAssembly.*"),
        ]
    return [part for part in sorted(parts) if part.name != _WRITTEN_BY_PLAYERS]


def _find(player: str, folder: Path) -> Path:
    """Without its suffix, one path serves every platform. So does the folder that a build was saved to."""
    path = (folder / Path(player.replace("\\", "/")).expanduser()).absolute()
    for build in (path, Path(f"{path}{_SUFFIX}")):
        if build.is_file() or _inside(build):
            return build
    # Beside a Windows build lies Unity's crash handler, which is an .exe too, but has no data.
    builds = [each for each in sorted(path.glob(f"*{_SUFFIX}")) if _data_of(each).is_dir() or _inside(each)]
    if len(builds) == 1:
        return builds[0]
    found = (
        f"there are several Unity players ({', '.join(b.name for b in builds)})"
        if builds
        else "there is no Unity player"
    )
    raise FileNotFoundError(f"{found} at {path}; set player to the path of the build's {_SUFFIX}, from {folder}")


def _data_of(executable: Path) -> Path:
    return executable.with_name(f"{executable.stem}_Data")


def _inside(bundle: Path) -> list[Path]:
    return sorted(bundle.glob("Contents/MacOS/*"))
