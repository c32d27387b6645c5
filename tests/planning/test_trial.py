"""An environment gives the right number, or is refused with a cure that works. A sound one is never refused."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core.planning.trial import try_environment
from benchmark_core.plugin.environment import Environment
from benchmark_core.records.settings import Handling
from benchmark_core.training.copies import Copies

GAME = """
import itertools, random, secrets
import gymnasium as gym, numpy as np
from benchmark_core import Environment, Params, hookimpl

class Sound(gym.Env):
    '''Three steps. The last pays a prize that was drawn at the start, whatever is done.'''
    observation_space, action_space = gym.spaces.Box(0, 1, (2,)), gym.spaces.Discrete(2)
    def __init__(self, notes): self.notes = notes
    def reset(self, *, seed=None, options=None):
        self.sow(seed)
        self.clock()[0], self.prize = 0, self.draw()
        return self.see(), {{}}
    def step(self, action):
        self.clock()[0] += 1
        over = self.clock()[0] >= 3
        return self.see(), self.pay(over), over, False, self.info()
    def sow(self, seed): super().reset(seed=seed)
    def draw(self): return self.np_random.random()
    def clock(self): return vars(self).setdefault("time", [0])
    def see(self): return np.zeros(2, np.float32)
    def pay(self, over): return self.prize * over
    def info(self): return {{}}

class Game(Sound):
{body}

class Plugin(Environment):
    name = "game"
    class Params(Params):
        notes: list[int] = [0]
    def make(self): return {make}

ONE = Game([0])

@hookimpl
def register_environments(): return [Plugin]
"""
ALGORITHMS = {"constant": None, "gambler": {"params": {"source": "space"}}, "crowd": {"params": {"stack": 2}}}
IN_TURN = "def draw(self):\n    self.day = getattr(self, 'day', -1) + 1\n    return self.day % 10"


def suite(lab, body, make="Game(self.params.notes)", **entry):
    lab.write("game.py", GAME.format(body=textwrap.indent(body, "    "), make=make))
    keys = {"seeds": 2, "steps": 120, "evaluation": {"every": 60}, "algorithms": ALGORITHMS}
    return keys | {"plugins": [str(lab.toys), "game.py"], "environments": {"game": entry}}


@pytest.mark.parametrize(
    "body",
    [
        "def draw(self): return np.random.rand()",
        "def draw(self): return random.random()",
        "def sow(self, seed): np.random.seed(seed)\ndef draw(self): return np.random.rand()",
        "def sow(self, seed): pass",
        "def sow(self, seed): self.np_random = np.random.default_rng(seed)",
        "def sow(self, seed): super().sow(seed or 0)",
        "own = np.random.default_rng(42)\ndef draw(self): return self.own.random()",
        "def __init__(self, _): self.own = random.Random()\ndef draw(self): return self.own.random()",
        "def sow(self, seed):\n    if seed is not None: self.level = random.Random(seed).random()\n"
        "def draw(self): return self.level",
        "def clock(self): return self.notes",
        "def pay(self, over): return np.array([self.prize * over])",
    ],
)
@pytest.mark.ci
def test_what_the_harness_can_mend_gives_varied_held_out_episodes_that_repeat(lab, body):
    lab.train(plan := suite(lab, body))
    by_seed = lab.column("SELECT list(DISTINCT returns) FROM evaluations GROUP BY seed")
    assert [len(lists) for lists in by_seed] == [1, 1]  # for every algorithm and mark
    held_out = {*by_seed[0][0], *by_seed[1][0]}
    trained = lab.column("SELECT episode_return FROM episodes WHERE algorithm = 'crowd'")
    assert (len(held_out), len(set(trained) - held_out)) == (40, 80)
    first, lab.results = lab.numbers(), lab.folder / "again"
    lab.train(plan)
    assert lab.numbers() == first


def test_a_game_that_reseeds_the_global_generator_leaves_the_learners_draws_alone(lab):
    body = "action_space = gym.spaces.Discrete(3)\ndef sow(self, seed): np.random.seed(0)\n"
    body += "def step(self, action): return self.see(), float(action), True, False, {}"
    lab.train(suite(lab, body) | {"algorithms": {"gambler": {"params": {"source": "numpy"}}}})
    assert lab.column("SELECT DISTINCT episode_return FROM episodes ORDER BY 1") == [0, 1, 2]


def test_a_level_that_is_drawn_from_a_global_generator_is_the_same_in_every_copy(lab):
    lab.train(suite(lab, "def __init__(self, _): self.level = np.random.rand()\ndef draw(self): return self.level"))
    assert len(lab.column("SELECT episode_return FROM episodes UNION SELECT unnest(returns) FROM evaluations")) == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            "def __init__(self, _): self.p = secrets.randbits(20)\ndef draw(self): return self.p",
            "another game in each copy",
        ),
        ("level = secrets.randbits(20)\ndef draw(self): return self.level", "another game in each process"),
        ("time = [0]\ndef clock(self): return Game.time", "copies that share state"),
        ("days = itertools.count()\ndef draw(self): return next(Game.days)", "copies that share state"),
        (
            "time = [0]\ndef clock(self): return Game.time\ndef draw(self): return secrets.randbits(20)",
            "copies that share state",
        ),
        ("def see(self): return np.zeros(3, np.float32)", "whose shape is (3,)"),
        ("def see(self): return np.array([0, np.nan])", "nan], which is not finite"),
        ("observation_space = gym.spaces.Box(0, 9, (2,), np.uint8)\ndef see(self): return [1, 300]", "cannot hold"),
        ("observation_space = gym.spaces.Discrete(3)\ndef see(self): return -1", "-1, which is not in Discrete(3)"),
        ("def pay(self, over): return [1, 2]", "the reward [1, 2]"),
        ("def info(self): return {'is_success': np.nan}", 'nan for info["is_success"]'),
        ("def action_masks(self): return [1]", "the action mask [1]"),
        ("def action_masks(self): return [False, False]", "allows nothing"),
        ("def reset(self, **_): return super().reset()[0]", "old Gym interface"),
        ("def reset(self): return self.see()", "takes no seed"),
        ("def step(self, action): return self.see(), 0, True, {}", "old Gym interface"),
    ],
)
def test_what_it_cannot_mend_is_refused_with_its_cause_and_no_key_excuses_it(lab, body, cause):
    with pytest.raises(stepmark.InputError) as refusal:
        lab.run(suite(lab, body, wrappers=[{"TimeLimit": {"max_episode_steps": 9}}]))
    (problem,) = refusal.value.problems
    assert "environments.game" in problem
    assert cause in problem
    assert not lab.results.exists()


def test_one_object_is_no_copy(lab):
    assert "the same object for every copy" in lab.problems(suite(lab, "pass", make="ONE"))[0]


@pytest.mark.parametrize(
    ("body", "seeding", "mean"),
    [
        (IN_TURN, "start", 4.5),
        (f"def sow(self, seed): self.day = self.day if seed is None else -1\n{IN_TURN}", "start", 4.5),
        (
            f"def sow(self, seed):\n    super().sow(seed)\n    self.day = self.day if seed is None else -1\n{IN_TURN}\n"
            "def see(self): return self.np_random.random(2)",
            "start",
            4.5,
        ),
        ("def draw(self): return 2 + secrets.randbits(20) / 2**30", "none", 2),
    ],
)
def test_a_game_that_no_seed_decides_runs_with_the_key_that_its_refusal_names(lab, body, seeding, mean):
    (problem,) = lab.problems(suite(lab, body))
    assert problem.endswith(f"seeding: {seeding}")
    lab.train(suite(lab, body, seeding=seeding))
    assert lab.column("SELECT DISTINCT round(mean_return, 2) FROM evaluations") == [mean]
    assert any(f"(seeding: {seeding})" in note for note in stepmark.report(results=lab.results).notes)


LATE = "def sow(self, seed):\n    super().sow(seed)\n    self.late = getattr(self, 'resets', 0) > 70\n"
LATE += "    self.resets = getattr(self, 'resets', 0) + 1\n"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def see(self): return np.full(2, np.nan if self.late else 0)", "[nan nan], which is not finite"),
        ("def pay(self, over): return np.inf if self.late else 0", "the reward inf"),
        ("def info(self): return {'is_success': np.nan if self.late else True}", "nan for"),
        (
            "observation_space = gym.spaces.Box(0, 9, (1,), np.int32)\ndef see(self): return [0.5 * self.late]",
            "[0.5], which its space's dtype, int32, cannot hold",
        ),
        (
            "def see(self):\n    Game.level = getattr(Game, 'level', 0) or int(self.late)\n"
            "    return np.full(2, Game.level, np.float32)",
            "state that outlasts reset",
        ),
    ],
)
def test_what_shows_only_later_fails_every_algorithm_alike(lab, body, cause):
    keys = {"seeds": 1, "steps": 1200, "evaluation": {"every": 600}}
    errors = lab.run(suite(lab, LATE + body) | keys).errors.values()
    assert len(errors) == 3
    assert all(error.startswith("The environment game ") and cause in error for error in errors), errors


def test_a_pass_is_remembered_until_the_game_changes(lab, monkeypatch):
    for name, value in lab.home("cache").items():
        monkeypatch.setenv(name, value)
    body = f"def info(self): return open({str(lab.folder / 'steps')!r}, 'a').write('.') and {{}}  # {lab.folder.name}"
    body += f"\nunique = {str(lab.folder)!r}"

    def steps(source):
        lab.write("steps", "")
        with lab.in_this_process():
            stepmark.validate(lab.suite(suite(lab, source)))
        return len((lab.folder / "steps").read_text())

    assert [bool(steps(source)) for source in (body, body, body + "\nedited = 1")] == [True, False, True]


@pytest.mark.parametrize(
    ("keys", "entry"),
    [
        ({}, {"wrappers": [{"TimeLimit": {"max_episode_steps": 300}}]}),
        ({}, {"train_wrappers": [{"TimeLimit": {"max_episode_steps": 300}}]}),
        ({}, {"evaluation": {"max_episode_steps": 300}}),
        ({"evaluation": {"max_episode_steps": 300}}, {}),
    ],
)
@pytest.mark.parametrize(
    "game",
    [
        {"use": "gymnasium", "params": {"id": "MountainCar-v0"}},
        {"use": "clock", "params": {"lengths": [200], "truncates": True}},
    ],
)
def test_a_longer_time_limit_that_would_change_nothing_is_refused(lab, keys, entry, game):
    (problem,) = lab.problems({"steps": 1, "environments": {"car": game | entry}, "algorithms": ["random"]} | keys)
    assert "already ends its episodes after 200 steps" in problem


def test_a_module_beside_the_suite_serves_for_ids_and_wrappers(lab):
    source = GAME.format(body="    pass", make="None").partition("class Plugin")[0]
    source += "gym.register('Mine-v0', Sound, kwargs={'notes': []})\nclass Same(gym.Wrapper): ..."
    lab.write("project/beside.py", source)
    for plugins, name in (([], "beside:Mine-v0"), (["beside.py"], "Mine-v0")):
        game = {"use": "gymnasium", "params": {"id": name}, "wrappers": ["beside.Same"][len(plugins) :]}
        keys = {"plugins": plugins, "steps": 3, "environments": {"game": game}, "algorithms": ["random"]}
        assert stepmark.run(lab.suite(keys, "project/suite.yaml")).completed == 1


@settings(max_examples=25)
@given(st.floats(0, 1), st.integers(1, 30), st.booleans())
def test_a_sound_game_is_never_refused_however_rare_its_chance(chance, length, own_generator):
    import gymnasium as gym
    import numpy as np

    class Rare(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            if seed is not None:
                self.rng = np.random.default_rng([seed, 1]) if own_generator else self.np_random
            self.time = 0
            return int(self.rng.random() < chance**4), {}

        def step(self, action):
            self.time += 1
            return int(action), 1.0, self.time == length, False, {}

    plugin = type("Plugin", (Environment,), {"name": "rare", "make": lambda self: Rare()})
    handling = try_environment(Copies(plugin(plugin.Params())), "episode").handling
    assert own_generator or handling == Handling()


LOCK = """
def step(self, action):
    self.clock()[0] += 1
    opened = action == 0 and self.clock()[0] == 25
    return self.see(), self.find() if opened else 0, opened or action != 0, False, {}
"""


def test_a_generator_that_only_a_good_policy_reaches_is_seeded_too(lab):
    body = f"def __init__(self, _): self.own = np.random.default_rng(3)\ndef find(self): return self.own.random(){LOCK}"
    lab.train(suite(lab, body) | {"algorithms": ["constant"], "seeds": 1})
    assert len(set(lab.value("SELECT returns FROM evaluations WHERE step = 120"))) == 20


def test_a_leak_that_only_a_good_policy_reaches_fails_the_run(lab):
    body = f"def find(self):\n    self.found = getattr(self, 'found', 0) + 1\n    return self.found{LOCK}"
    (error,) = lab.run_here(suite(lab, body) | {"algorithms": ["constant"], "seeds": 1}).errors.values()
    assert "when played alone" in error


def test_train_wrappers_cannot_reach_evaluation_and_repeat(lab):
    wrappers = """
        import gymnasium as gym, numpy as np
        class Easier(gym.Wrapper):
            def reset(self, **options):
                self.unwrapped.rules["pay"] = 5
                return self.env.reset(**options)
        class Noisy(gym.ActionWrapper):
            def __init__(self, env):
                super().__init__(env)
                self.rng = np.random.default_rng()
            def action(self, action): return int(self.rng.integers(3))
    """
    lab.write("helps.py", wrappers)
    leaky = suite(lab, "rules = {'pay': 1}\ndef draw(self): return self.rules['pay']", train_wrappers=["helps.Easier"])
    with pytest.raises(stepmark.InputError, match="train_wrappers on one changed the reward"):
        lab.run(leaky)
    noisy = {"steps": 30, "environments": {"lottery": {"train_wrappers": ["helps.Noisy"]}}, "algorithms": ["constant"]}
    lab.train(noisy)
    first, lab.results = lab.numbers(), lab.folder / "again"
    lab.train(noisy)
    assert lab.numbers() == first
