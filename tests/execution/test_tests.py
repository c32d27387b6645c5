"""`tests` score saved final policies again, and train nothing."""

import json
import shutil

import pytest

import benchmark_core as stepmark

pytestmark = pytest.mark.usefixtures("here")

PLUGIN = """
import json
from benchmark_core import Algorithm, Params, hookimpl

class Learner(Algorithm):
    name = "learner"
    class Params(Params):
        skill: int = 1
        forgetful: bool = False
    action = 0
    def learn(self, env):
        self.action = self.params.skill
    def act(self, batch):
        return [self.action] * len(batch)
    def save(self, folder):
        (folder / "action").write_text(str(self.action))
    def load(self, folder):
        self.action = 0 if self.params.forgetful else int((folder / "action").read_text())

@hookimpl
def register_algorithms(): return [Learner]
"""
SHAPING = """
import gymnasium
class Times(gymnasium.RewardWrapper):
    def __init__(self, env, by): super().__init__(env); self.by = by
    def reward(self, reward): return reward * self.by
"""
MIRRORED = {"wrappers": [{"shaping.Times": {"by": -1}}]}


@pytest.fixture
def suite(lab):
    lab.write("shaping.py", SHAPING)
    plugins = [str(lab.toys), str(lab.write("learner.py", PLUGIN))]
    common = {"steps": 4, "plugins": plugins, "algorithms": ["learner"]}
    return lambda game="lottery", **tests: common | {"environments": {game: {"tests": tests}}}


def work(lab, suite, **options):
    completion = lab.train(suite, **options)
    assert not completion.test_errors
    return completion.trained, completion.tested


def test_adding_a_test_trains_nothing_and_it_runs_again_only_when_it_changes(lab, suite):
    assert work(lab, suite()) == (1, 0)
    both = suite(long={"episodes": 30}, mirrored=MIRRORED)
    assert [(status.to_train, status.to_test) for status in stepmark.dry_run(lab.suite(both))] == [(0, 2)]
    assert [work(lab, both), work(lab, both), work(lab, both | {"name": "copy"})] == [(0, 2), (0, 0), (0, 0)]
    final = lab.value("SELECT returns FROM evaluations WHERE step = 4 AND suite = 'suite'")
    long, mirrored = lab.column("SELECT returns FROM tests WHERE suite = 'suite'")
    assert (len(long), long[:20], mirrored) == (30, final, [-value for value in final])
    assert work(lab, suite(long={"episodes": 31}, renamed=MIRRORED)) == (0, 1)
    lab.write("shaping.py", SHAPING.replace("reward * self.by", "self.by * reward"))
    assert work(lab, both) == (0, 1)


def test_a_test_has_its_own_parameters_and_each_variant_of_a_sweep_has_the_test(lab):
    clock = {"sweep": {"reward": [1, 2]}, "tests": {"long": {"params": {"lengths": [9]}}}}
    lab.train({"steps": 4, "environments": {"clock": clock}, "algorithms": ["random"]})
    assert lab.column("SELECT (final_return, mean_return) FROM runs JOIN tests USING (run_id) ORDER BY 1") == [
        (5, 9),
        (10, 18),
    ]


def test_a_stacked_policy_is_tested_with_its_normaliser_and_its_own_wrappers(lab):
    entry = {"normalize": ["observations"], "wrappers": [{"FrameStackObservation": {"stack_size": 2}}]}
    environments = {"pendulum": {"use": "gymnasium", "params": {"id": "Pendulum-v1", "max_episode_steps": 10}}}
    environments["pendulum"]["tests"] = {"same": None}
    algorithms = {"ppo": entry | {"params": {"n_envs": 1, "n_steps": 16, "batch_size": 16, "n_epochs": 1}}}
    keys = {"seeds": 2, "steps": 32, "evaluation": {"every": 32, "episodes": 2}}
    assert work(lab, keys | {"environments": environments, "algorithms": algorithms}) == (2, 2)
    assert lab.column("SELECT final_return = mean_return FROM runs JOIN tests USING (run_id)") == [True, True]


def test_a_policy_that_is_not_the_trained_one_gets_no_score(lab, suite):
    algorithms = {"learner": None, "forgetful": {"use": "learner", "params": {"forgetful": True}}}
    lab.train(suite() | {"algorithms": algorithms})
    shutil.rmtree(lab.results / lab.column("SELECT record FROM runs")[0] / "policy")
    deleted, forgotten = lab.run(suite(again={}) | {"algorithms": algorithms}).test_errors.values()
    assert "has been deleted" in deleted
    assert "Have learner's save and load keep all that act uses" in forgotten
    assert lab.column("SELECT DISTINCT (status, mean_return) FROM tests") == [("failed", None)]


def test_a_training_that_is_made_again_is_tested_again(lab, suite):
    lab.train(suite(again={}))
    (lab.results / lab.value("SELECT record FROM runs") / "policy" / "action").write_text("2")
    assert work(lab, suite()) == (1, 0)
    assert work(lab, suite(again={}) | {"algorithms": ["learner", "random"]}, only="random") == (1, 1)
    assert lab.column("SELECT status FROM tests") == ["pending", "completed"]
    assert work(lab, suite(again={})) == (0, 1)


def test_shards_test_their_own_runs_and_a_merge_carries_no_test_of_another_policy(lab, suite, monkeypatch):
    lab.write("learner.py", PLUGIN.replace("self.params.skill", "int(__import__('os').environ['SKILL'])"))
    monkeypatch.setenv("SKILL", "1")
    for shard in (1, 2):
        lab.results = lab.folder / f"shard-{shard}"
        assert work(lab, suite(again={}) | {"seeds": 2}, shard=f"{shard}/2") == (1, 1)
    monkeypatch.setenv("SKILL", "2")
    lab.results = lab.folder / "results"
    lab.train(suite())
    merged = stepmark.merge(["shard-1", "shard-2"])
    assert (merged.added, merged.tests_added, len(merged.conflicts)) == (1, 1, 1)
    assert work(lab, suite(again={}) | {"seeds": 2}) == (0, 1)
    assert lab.column("SELECT final_return = mean_return FROM runs JOIN tests USING (run_id)") == [True, True]


def test_a_report_ranks_on_a_test_with_the_usual_verdicts(lab, suite):
    algorithms = {"good": {"use": "learner", "params": {"skill": 2}}, "poor": {"use": "learner"}}
    lab.train(suite(mirrored=MIRRORED) | {"seeds": 4, "algorithms": algorithms})
    plain, tested = stepmark.report(), stepmark.report(test="mirrored", format="html")
    assert "good has the highest final return" in plain.answer[0]
    assert any("also have 1 test: mirrored" in note for note in plain.notes)
    assert tested.answer[0].startswith("On lottery, in the test mirrored, poor has the highest mean return")
    assert tested.answer[0].endswith("It is better than good.")
    assert [file.name for file in lab.results.glob("reports/*")] == ["suite[test=mirrored].html"]
    for name in ("table", "markdown", "latex", "csv", "json"):
        stepmark.report(test="mirrored", format=name, output="report")
        assert "mirrored" in (text := (lab.folder / "report").read_text(encoding="utf-8"))
    assert json.loads(text)["outcomes"][0]["curves"] == []
    with pytest.raises(stepmark.InputError, match="no such test; choose from mirrored"):
        stepmark.report(test="mirored")


def test_the_plan_offers_a_test_in_place_of_an_edit_to_evaluation(lab, suite, capsys):
    lab.train(suite())
    (status,) = stepmark.dry_run(lab.suite(suite() | {"evaluation": {"episodes": 100}}))
    assert status.why == "evaluation.episodes is 100, not 20"
    assert "give the environment a test" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        ({"params": {"continuous": True}}, "tests.t: its action space is Box(-1.0, 1.0, (1,), float32), but policies"),
        ({"wrappers": [{"FrameStackObservation": {"stack_size": 2}}]}, "tests.t: its observation space is Box"),
        ({"params": {"rewad": 2}}, "tests.t.params.rewad: unknown parameter; did you mean reward?"),
        ({"params": {"reward": "nan"}}, "tests.t: it gave the reward nan"),
        ({"wrappers": [{"ClipReward": {"max_reward": 0}}]}, "tests.t.wrappers.0: ClipReward changes rewards"),
        ({"episode": 5}, "tests.t.episode: unknown key; did you mean episodes?"),
    ],
)
def test_a_test_that_would_give_a_wrong_number_is_refused_in_the_plan(lab, suite, test, problem):
    (found,) = lab.problems(suite("clock", t=test))
    assert problem in found


def test_a_learner_that_cannot_load_its_policy_is_refused_in_the_plan(lab, suite):
    assert "give its plugin save and load" in lab.problems(suite(t={}) | {"algorithms": ["constant"]})[0]
