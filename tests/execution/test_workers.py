"""Real worker processes: the same numbers however they are scheduled, and faults that stay where they happen."""

import signal
import sys

import psutil
import pytest

import benchmark_core as stepmark
from benchmark_core import Needs
from benchmark_core.hardware import Hardware
from benchmark_core.planning.devices import pick_device, stack_size
from benchmark_core.planning.planner import make_plan
from benchmark_core.suite.load import load_suite

HANGING = {
    "seeds": 3,
    "steps": 50,
    "environments": ["lottery"],
    "algorithms": {"saboteur": {"params": {"how": "hang", "seeds": [1]}}},
}
TORCH_USER = """
from benchmark_core import Algorithm, hookimpl

class Lazy(Algorithm):
    name = "lazy"
    def learn(self, env):
        import torch
        self.run.log("threads", torch.get_num_threads())
        self.run.log("hash", hash("text") % 1000)
        while True:
            env.reset()
            env.step(self.act([0])[0])
    def act(self, batch):
        import torch
        return torch.randint(3, (len(batch),))

@hookimpl
def register_algorithms(): return [Lazy]
"""


@pytest.mark.ci
def test_the_same_suite_gives_the_same_numbers_whatever_the_jobs(lab, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    lab.write("lazy.py", TORCH_USER)
    algorithms = {
        "lazy": None,
        "gambler": {"sweep": {"source": ["random", "numpy", "module"]}},
        "crowd": {"params": {"stack": 2}},
        "q-learning": None,
    }
    suite = {"plugins": [str(lab.toys), "lazy.py"], "seeds": 3, "steps": 60, "environments": ["lottery"]}
    numbers = []
    for jobs in (1, 2):
        lab.results = lab.folder / f"jobs-{jobs}"
        assert lab.run(suite | {"algorithms": algorithms}, jobs=jobs).completed == 18
        numbers.append(lab.numbers())
    assert numbers[0] == numbers[1]
    assert lab.column("SELECT DISTINCT value FROM metrics WHERE name = 'threads'") == [1]


def test_a_plugin_that_goes_wrong_fails_its_own_runs_only(lab):
    ways = {"raise": "ValueError: sabotage", "exit": "SystemExit: 3", "hard exit": "died", "segfault": "died"}
    algorithms = {"saboteur": {"sweep": {"how": list(ways)}}, "constant": None}
    result = lab.command(
        "run", lab.suite({"seeds": 2, "steps": 9, "environments": ["clock"], "algorithms": algorithms})
    )
    assert result.returncode == 1
    assert "4 of 10 runs failed" in result.stderr
    assert "last words" not in result.stdout + result.stderr.partition("runs failed")[0]
    assert lab.column("SELECT status FROM runs") == ["failed", "completed"] * 4 + ["completed"] * 2
    for run, cause in zip(
        lab.sql("SELECT error, record FROM runs WHERE status = 'failed'"), ways.values(), strict=True
    ):
        assert cause in run["error"].splitlines()[-1]
        assert "toys.py" in run["error"] or cause == "died"
        assert "last words" in ((lab.results / run["record"]).parent / "log.txt").read_text()


def test_a_plugins_own_frames_come_first(lab):
    (error,) = lab.run_here({"steps": 9, "environments": ["clock"], "algorithms": ["saboteur"]}).errors.values()
    assert "toys.py" in error.splitlines()[1]


def test_an_environment_that_raises_fails_its_own_runs_only(lab):
    source = lab.toys.read_text().replace("return LotteryEnv()", "raise OSError('no licence')")
    suite = {"plugins": [str(lab.write("faulty.py", source))], "steps": 9, "environments": ["lottery", "clock"]}
    (error,) = lab.run_here(suite | {"algorithms": ["random"]}).errors.values()
    assert error.endswith("OSError: no licence")
    assert lab.column("SELECT status FROM runs") == ["failed", "completed"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
@pytest.mark.ci
def test_an_interrupted_suite_leaves_no_process_and_resumes_to_the_same_numbers(lab, name, status):
    command = lab.start("run", lab.suite(HANGING), "--jobs", 1, preexec_fn=lab.default_signals)
    lab.wait_for(lambda: any(lab.folder.glob("pid-*")) and any(lab.results.glob("records/*")))
    assert lab.column("SELECT status FROM runs") == ["completed", "pending", "pending"]  # answered during the run
    children = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(getattr(signal, name))
    _, stderr = command.communicate(timeout=60)
    assert command.returncode == status
    assert "Traceback" not in stderr
    lab.wait_for(lambda: not lab.alive(children))

    lab.write("mended", "")
    assert lab.train(HANGING).trained == 2
    resumed, lab.results = lab.numbers(), lab.folder / "unbroken"
    lab.train(HANGING)
    assert lab.numbers() == resumed


def test_a_saved_policy_gives_the_stored_score_in_a_new_process(lab):
    algorithms = {
        "q-learning": {"params": {"bins": 4, "bounds": [[-2, 2]] * 4}, "normalize": "observations"},
        "sb3-ppo": {"params": {"n_steps": 64}, "normalize": ["observations", "rewards"]},
    }
    cartpole = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}
    evaluation = {"every": 200, "episodes": 5, "deterministic": False}
    lab.train({"steps": 200, "evaluation": evaluation, "environments": {"c": cartpole}, "algorithms": algorithms})
    for run in lab.sql("SELECT run_id, returns, mean_return FROM evaluations WHERE step = 200"):
        replay = stepmark.play(run["run_id"])
        assert (replay.returns, replay.mean_return) == (run["returns"], run["mean_return"])


class Workstation(Hardware):
    memory, gpus = 16 * 10**9, (8 * 10**9,)

    def has_gpu(self):
        return True


def test_devices_and_stacks_follow_fixed_rules():
    machine = Workstation()
    assert pick_device("auto", Needs(prefers_gpu=True), machine) == "cuda"
    assert pick_device("auto", Needs(), machine) == "cpu"
    assert pick_device("cuda", Needs(uses_device=False), machine) == "cpu"
    needs = Needs(cpu_stack=10, gpu_stack=20, memory=10**9)
    assert (stack_size(needs, "cpu", machine), stack_size(needs, "cuda", machine)) == (8, 3)
    assert stack_size(Needs(cpu_stack=10), "cpu", machine) == 10


def test_what_lives_on_a_gpu_must_fit_there(lab, here):
    def plan(name, device, **params):
        suite = {"steps": "1m", "device": device, "environments": ["gridworld"]}
        return make_plan(load_suite(lab.suite(suite | {"algorithms": {name: {"params": params}}})), Workstation())

    for too_much in ({"buffer_size": "800k"}, {"batch_size": 8192}):
        with pytest.raises(stepmark.InputError, match=r"of the GPU, which has 8\.0 GB; lower buffer_size"):
            plan("dqn", "cuda", **too_much)
    automatic = plan("dqn", "auto", buffer_size="800k")
    assert "so it trains on the CPU" in automatic.warnings[0]
    assert pick_device("auto", automatic.pairs[0].needs, Workstation()) == "cpu"
    in_ram = plan("sb3-dqn", "cuda", buffer_size="400k").pairs[0].needs
    assert in_ram.memory > Workstation.gpus[0] > 10 * in_ram.gpu_memory


def test_no_more_jobs_start_than_fit_in_memory(lab):
    algorithms = {"crowd": {"params": {"memory": int(0.6 * Hardware().memory)}}}
    lab.run({"seeds": 2, "steps": 20_000, "environments": ["clock"], "algorithms": algorithms}, jobs=2)
    first, second = lab.sql("SELECT epoch(finished_at) AS ended, train_seconds FROM runs ORDER BY 1")
    assert second["ended"] - second["train_seconds"] > first["ended"]
