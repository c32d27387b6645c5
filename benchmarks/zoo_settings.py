"""Convert RL Zoo's own files, and hold each SB3 model that Stepmark builds against the one that the Zoo builds.

pip install rl_zoo3 minigrid "gymnasium[box2d]" ".[mujoco,atari]"
python benchmarks/zoo_settings.py
"""

import argparse
import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rl_zoo3
from pages import ROOT, Row, record
from rl_zoo3.exp_manager import ExperimentManager

import benchmark_core as stepmark
from benchmark_core.converting.draft import Heading
from benchmark_core.planning.plan import Pair
from benchmark_plugins.algorithms.sb3.declarations import SB3_ALGORITHMS

FILES = Path(rl_zoo3.__file__).parent / "hyperparams"
PLUGINS = {plugin.name: plugin for plugin in SB3_ALGORITHMS}
ATARI = "PongNoFrameskip-v4"
NOT_SETTINGS = {"verbose", "tensorboard_log", "_custom_logger"}


def settings_of(model: Any, budget: int) -> dict[str, Any]:
    """Every plain attribute, each schedule at three points, the network, its first weights and the optimisers."""
    found = {name: value for name, value in vars(model).items() if isinstance(value, int | float | str | tuple | None)}
    for name in {"lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule"} & vars(model).keys():
        found[name] = getattr(model, name) and [round(getattr(model, name)(left), 12) for left in (1, 0.95, 0)]
    if "buffer_size" in found:  # Stepmark does not make a buffer larger than the budget can fill
        found["buffer_size"] = min(model.buffer_size, budget)
    optimizers = [each.optimizer for each in model.policy.modules() if getattr(each, "optimizer", None)]
    return {name: value for name, value in found.items() if name not in NOT_SETTINGS | {"learning_rate"}} | {
        "budget": budget,
        "shape": model.observation_space.shape,
        "noise": repr(model.action_noise),
        "network": repr(model.policy),
        "weights": [each.double().sum().item() for each in model.policy.state_dict().values()],
        "optimizers": [(type(each), each.defaults) for each in optimizers],
    }


def ours(pair: Pair) -> dict[str, Any]:
    plugin, task = PLUGINS[pair.settings.algorithm], pair.task.open()
    run = stepmark.Run(**vars(task), seed=0, device="cpu", log=print, fail=print)
    model = plugin(plugin.Params.model_validate(pair.settings.params), run).as_sb3()
    evaluation = {"normalize": pair.settings.normalize, "deterministic": pair.settings.evaluation.deterministic}
    return settings_of(model, task.budget) | evaluation


def theirs(algorithm: str, environment: str, folder: str) -> dict[str, Any]:
    with redirect_stdout(io.StringIO()):
        manager = ExperimentManager(argparse.Namespace(), algorithm, environment, folder, eval_freq=-1, device="cpu")
        model, _ = manager.setup_experiment()
    scaler = model.get_vec_normalize_env()
    normalize = ("observations",) * scaler.norm_obs + ("rewards",) * scaler.norm_reward if scaler else ()
    model.env.close()
    evaluation = {"normalize": normalize, "deterministic": manager.deterministic_eval}
    return settings_of(model, manager.n_timesteps) | evaluation


def rows(algorithms: list[str]) -> Iterator[Row]:
    for name in algorithms:
        with TemporaryDirectory() as folder:
            whole = stepmark.convert(FILES / f"{name}.yml", f"{folder}/whole.yaml")
            left_out = [note for note in whole.notes if note.heading == Heading.LEFT_OUT]
            print(*left_out, sep="\n", file=sys.stderr)
            pairs = [pair for pair in stepmark.validate(whole.file).pairs if pair.algorithm in PLUGINS]
            converted = len(pairs)
            if any(note.subject == "atari" for note in left_out):
                game = stepmark.convert(FILES / f"{name}.yml", f"{folder}/atari.yaml", environments=ATARI)
                pairs.append(stepmark.validate(game.file).pairs[0])
            same = 0
            for pair in pairs:
                a, b = ours(pair), theirs(name, pair.environment, folder)
                differing = {key: (a.get(key), b.get(key)) for key in a | b if a.get(key) != b.get(key)}
                print(f"{name} on {pair.environment}: {len(a)} settings, differing: {differing}", file=sys.stderr)
                same += not differing
        yield {
            "File": f"`{name}.yml`",
            "Converted": str(converted),
            "With our learner": str(len(whole.algorithms.get(name, ()))),
            "Left out": str(len(left_out)),
            "Models equal to the Zoo's": f"{same} of {len(pairs)}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("algorithms", nargs="*", default=["ppo", "dqn", "sac"])
    warnings.simplefilter("ignore")
    record("zoo", rows(parser.parse_args().algorithms), keys=1, page=ROOT / "docs" / "converting.md")
