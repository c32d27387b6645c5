import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from benchmark_plugins.environments.unity import Unity

HERE = Path(__file__).parent
collect_ignore_glob = [] if find_spec("mlagents_envs") else ["test_*.py"]


@pytest.fixture
def puppet(lab):
    """The parameters of a build, in the lab's folder, that performs one of puppet.py's acts."""
    if sys.platform == "win32":
        player = lab.write("builds/Puppet.cmd", f'@"{sys.executable}" "{HERE / "puppet.py"}" %*')
    else:
        player = lab.write("builds/Puppet.x86_64", f'#!/bin/sh\nexec "{sys.executable}" "{HERE / "puppet.py"}" "$@"')
    player.chmod(0o755)
    return lambda *act, **params: {"player": f"builds/{player.name}", "args": list(act), **params}


@pytest.fixture
def stand_in():
    return lambda args, **params: {"player": "stepmark-stand-in", "args": args.split(), **params}


@pytest.fixture
def launch(lab):
    """Lanes straight from the plugin. The player's log is player.log in the lab's folder."""

    def launch(params, count=1, seed=0, log=lambda name, value: None):
        lanes = Unity(Unity.Params(**params)).launch(count, seed, lab.folder / "player.log", log)
        return resources.enter_context(closing(lanes))

    with ExitStack() as resources:
        yield launch


@pytest.fixture
def suite():
    def suite(params, algorithms=("random",), steps=20, episodes=2, every=None, **entry):
        return {
            "steps": steps,
            "evaluation": {"every": every or steps, "episodes": episodes, "max_episode_steps": 40},
            "environments": {"game": {"use": "unity", "params": params, **entry}},
            "algorithms": algorithms if isinstance(algorithms, dict) else list(algorithms),
        }

    return suite


@pytest.fixture
def rightward(lab):
    """The keys of a suite whose algorithm walks right in Basic, and fails if it is scored from an unclean start."""
    source = """
        import numpy as np

        from benchmark_core import Params, VectorAlgorithm, hookimpl

        class Rightward(VectorAlgorithm):
            name = "rightward"

            class Params(Params):
                n_envs: int = 1

            def learn(self, envs):
                envs.reset()
                while True:
                    envs.step(np.full(envs.num_envs, 2))

            def act(self, batch):
                for frames in batch.observations[batch.episode_starts]:
                    assert np.flatnonzero(frames).tolist() == [len(frames) - 6], frames
                return np.full(len(batch), 2)

            def load(self, folder):
                pass

        @hookimpl
        def register_algorithms():
            return [Rightward]
    """
    plugins = [str(lab.write("rightward.py", source))]
    return lambda n_envs=1: {"plugins": plugins, "algorithms": {"rightward": {"params": {"n_envs": n_envs}}}}


@pytest.fixture(autouse=True)
def no_player_is_left(lab):
    yield
    children = lab.alive(psutil.Process().children(recursive=True))
    assert not [child for child in children if {"--mlagents-port", "-I"} & set(child.cmdline())]
