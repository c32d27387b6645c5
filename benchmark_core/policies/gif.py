"""Filming evaluation episodes."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import InputError

GIF_EPISODES, GIF_FRAMES = 5, 1000
_GIF_WIDTH = 320


class Camera:
    """Films the first lanes side by side in time, and saves their episodes one after another."""

    def __init__(self, episodes: int) -> None:
        self._films: list[list[Image.Image]] = [[] for _ in range(episodes)]
        self._ended: set[int] = set()
        self._fps = 30

    def __call__(self, lanes: Any, active: np.ndarray) -> None:
        self._ended |= set(range(len(self._films))) - set(active.tolist())
        for lane, film in enumerate(self._films):
            if lane not in self._ended and sum(map(len, self._films[: lane + 1])) < GIF_FRAMES:
                self._fps = lanes.envs[lane].metadata.get("render_fps") or self._fps
                film.append(_picture(lanes.envs[lane]))

    def save(self, file: Path) -> None:
        first, *rest = [frame for film in self._films for frame in film][:GIF_FRAMES]
        try:
            first.save(file, "GIF", save_all=True, append_images=rest, duration=max(1000 // self._fps, 20), loop=0)
        except OSError as error:
            raise InputError(f"{file}: cannot write the GIF ({error.strerror}); choose another path") from None


def _picture(env: Any) -> Image.Image:
    try:
        picture = Image.fromarray(np.asarray(env.render(), dtype=np.uint8)).convert("RGB")
    except Exception as error:
        cure = 'env.render() must return an RGB array when self.render_mode is "rgb_array"'
        raise InputError(f"the environment draws no pictures ({error}); {cure}") from error
    zoom = -(-_GIF_WIDTH // picture.width)
    return picture.resize((picture.width * zoom, picture.height * zoom), Image.Resampling.NEAREST).quantize(64)
