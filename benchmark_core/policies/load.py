"""Loading a stored run's policy into this process, which is left as it was found."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ..discovery.lookup import make_environment
from ..discovery.plugins import Plugins, import_all
from ..discovery.registry import Registry
from ..errors import InputError, Mistake
from ..identity.codebase import Codebase, is_part_of
from ..plugin.algorithm import Run
from ..records.record import POLICY
from ..records.settings import Settings
from ..records.spaces import Spaces, read_spaces
from ..store.folder import ResultsFolder
from ..store.records import Stored
from ..training.copies import Copies
from ..training.launching import Launcher
from ..training.learner_envs import seeded_copy
from ..training.normalizer import Normalizer
from ..training.saved_policy import load_into
from ..training.seeding import isolated
from ..training.wrapping import with_view, wrap
from .access import apart, explained, travelling, trusted_imports
from .policy import Policy
from .restore import find_run, job_of

CODE_CHANGED = "the plugins' code has changed since this run was trained"


def load_policy(run_id: str, results: str | Path = "results", *, plugins: Iterable[str | Path | type] = ()) -> Policy:
    """A run's final policy, on the CPU. `plugins` are local plugin files, or classes, that the run needs."""
    stored, files, classes = locate(run_id, results, plugins)
    with trusted_imports(stored, files), explained(run_id, "loaded"):
        job = job_of(stored, files)
        with _generators_kept():
            registry = registry_of(job.plugins, job.settings, classes)
        spaces = read_spaces(stored.folder / POLICY)
        if not spaces:
            sent = travelling(job.plugins, job.settings, classes)
            spaces = apart(run_id, partial(_spaces_from_plugins, sent, job.settings))
        policy = build_policy(stored, job.settings, registry, spaces)
    if policy.code_changed:
        warnings.warn(f"{run_id}: {CODE_CHANGED}", stacklevel=2)
    return policy


def locate(
    run_id: str, results: str | Path, plugins: Iterable[str | Path | type]
) -> tuple[Stored, tuple[Path, ...], list[type]]:
    """The run, as if it were the CPU's, so that no GPU is started; and the files and the classes among the plugins."""
    found, given = find_run(ResultsFolder(results), run_id), list(plugins)
    stored = Stored(found.folder, found.record.model_copy(update={"device": "cpu"}))
    files = tuple(Path(each).resolve() for each in given if not isinstance(each, type))
    return stored, files, [each for each in given if isinstance(each, type)]


def registry_of(plugins: Plugins, settings: Settings, classes: Sequence[type] = ()) -> Registry:
    """It has the run's algorithm and environment. Classes that are here already stay as they are, and do not travel."""
    registry = plugins.load()
    registry = Registry(plugins.files, classes) if classes else registry
    try:
        registry.algorithms[settings.algorithm], registry.environments[settings.environment]
    except InputError as error:
        raise InputError(f"{error}. If a local file has the plugin, name it with --plugin, or in plugins") from None
    return registry


def build_policy(stored: Stored, settings: Settings, registry: Registry, spaces: Spaces) -> Policy:
    record, code = stored.record, Codebase(registry).behind(settings)
    normalizer = Normalizer(spaces.observation, settings.normalize)
    run = Run(
        observation_space=seeded_copy(normalizer.space, record.seed, "run's observation space"),
        action_space=seeded_copy(spaces.action, record.seed, "run's action space"),
        budget=settings.budget,
        masked=settings.masked,
        folder=settings.folder,
        seed=record.seed,
        device="cpu",
        log=lambda name, value: None,
        fail=_fail,
    )
    plugin = registry.algorithms[settings.algorithm]
    import_all(code.libraries & {"torch"})  # its generator can be kept only once it is there
    with _generators_kept():
        import_all(code.modules)  # now, while the suite's folder is on the path
        algorithm = plugin(plugin.Params.model_validate(settings.params), run)
        try:
            load_into(algorithm, normalizer, stored.folder / POLICY)
        except FileNotFoundError as error:
            raise InputError(f"{error.filename} is missing; delete {stored.folder}, and run its suite again") from None
    return Policy(algorithm, normalizer, settings, *spaces, code, not is_part_of(code.parts, record.code))


def spaces_of_game(registry: Registry, settings: Settings) -> Spaces:
    """For a policy that was saved without them. This opens the game, so it is for a fresh process."""
    environment = make_environment(registry, settings)
    if environment.external:
        game = wrap(Launcher(environment, 0, "evaluation", None).env(), settings.wrappers)
    else:
        game = Copies(environment, settings.wrappers, settings.handling).one()
    with closing(with_view(game, settings.algorithm_wrappers)) as env:
        return Spaces(env.observation_space, env.action_space)


def _spaces_from_plugins(plugins: Plugins, settings: Settings) -> Spaces:
    return spaces_of_game(plugins.load(), settings)


@contextmanager
def _generators_kept() -> Iterator[None]:
    """Learners seed the global generators as they are built, and some plugins as they are imported."""
    torch: Any = sys.modules.get("torch")
    with isolated(0, "loading"):
        seed = torch and torch.initial_seed()
        yield
        reseeded = torch and torch.initial_seed() != seed
    if reseeded and not torch.cuda.is_initialized():  # CUDA has no generators yet, but keeps the latest seed for them
        torch.cuda.manual_seed_all(torch.initial_seed())


def _fail(reason: str) -> None:
    raise Mistake(reason)
