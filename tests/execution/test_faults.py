"""Whatever happens meanwhile, a suite loses at most the runs under way and leaves no process behind."""

import importlib.util
import sys
from pathlib import Path

import psutil
import pytest

from benchmark_core.execution.heartbeat import MOST_LOG_BYTES

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals or limits")


def sabotaged(*ways, **keys):
    algorithms = {"saboteur": {"sweep": {"how": list(ways)}}, "constant": None}
    return {"steps": 9, "environments": ["clock"], "algorithms": algorithms, **keys}


def named(lab, kind):
    pids = [int(file.name.partition("-")[2]) for file in lab.folder.glob(f"{kind}-*")]
    assert pids
    return [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]


def test_a_job_that_hangs_or_floods_fails_alone_and_its_children_end_with_it(lab):
    lab.run(sabotaged("hang in C", "flood", "spawn and hang", "spawn and segfault", timeout=1), jobs=2)
    *hung, crashed, sound = lab.column("SELECT error FROM runs")
    assert all(error.endswith("no step for 1 s; if that is normal, raise the suite's timeout") for error in hung)
    assert ("died with exit status" if sys.platform == "win32" else "SIGSEGV") in crashed
    assert sound is None
    assert max(log.stat().st_size for log in lab.results.glob("records/*/log.txt")) <= MOST_LOG_BYTES
    lab.wait_for(lambda: not lab.alive(named(lab, "child") + named(lab, "pid")))


@pytest.mark.ci
def test_a_long_evaluation_is_no_hang(lab):
    source = lab.toys.read_text().replace("self.time += 1", "self.time += 1; time.sleep(0.02)")
    clock = {"params": {"lengths": [100]}, "evaluation": {"episodes": 1}}
    suite = {"plugins": [str(lab.write("slow.py", source))], "steps": 1, "timeout": 1, "algorithms": ["constant"]}
    assert lab.run(suite | {"environments": {"clock": clock}}).completed == 1


def test_a_job_that_eats_the_memory_fails_alone(lab, monkeypatch):
    real = psutil.virtual_memory
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: real()._replace(available=0) if Path("leaked").exists() else real()
    )
    lab.run(sabotaged("leak"), jobs=2)
    leaked, sound = lab.column("SELECT error FROM runs")
    assert leaked.endswith("the machine ran out of memory, and this job held the most")
    assert sound is None


@pytest.mark.parametrize("way", ["hang in C", "spawn and hang"])
def test_killing_the_command_ends_a_stuck_worker_and_its_children(lab, way):
    command = lab.start("run", lab.suite(sabotaged(way)), "--jobs", 1)
    lab.wait_for(lambda: any(lab.folder.glob("child-*" if "spawn" in way else "pid-*")))
    family = psutil.Process(command.pid).children(recursive=True)
    command.kill()
    command.communicate()
    lab.wait_for(lambda: not lab.alive(family))


@pytest.mark.ci
def test_two_commands_on_one_folder_train_each_run_once(lab):
    algorithms = {"saboteur": {"params": {"how": "hang"}}, "crowd": {"params": {"stack": 3}}}
    suite = lab.suite({"seeds": 8, "steps": 40, "environments": ["clock"], "algorithms": algorithms})
    first = lab.start("run", suite, "--jobs", 1)
    lab.wait_for(lambda: any(lab.folder.glob("pid-*")))
    second = lab.start("run", suite, "--jobs", 1)
    lab.wait_for(lambda: len(list(lab.results.glob("records/*/*/run.json"))) == 15)
    lab.write("mended", "")
    outputs = [command.communicate(timeout=120) for command in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0)
    assert all(stdout.count("8/8") == 2 for stdout, _ in outputs)
    assert len(list(lab.results.glob("records/*/*/run.json"))) == 16
    assert not any((lab.results / "staging" / "commands").iterdir())


@posix
@pytest.mark.ci
def test_a_disk_that_fills_stops_the_command_plainly_and_loses_nothing(lab):
    import resource

    algorithms = {"constant": None, "random": {"steps": 20_000}}
    suite = {"steps": 9, "evaluation": {"every": "1m"}, "environments": ["lottery"], "algorithms": algorithms}
    full = lab.command(
        "run", lab.suite(suite), "--jobs", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5,) * 2)
    )
    assert full.returncode == 1
    assert "Finished runs are kept" in full.stderr
    assert "Traceback" not in full.stderr
    assert lab.column("SELECT status FROM runs") == ["completed", "pending"]
    assert lab.train(suite).trained == 1


def test_a_plugin_edited_while_its_suite_runs_is_not_recorded_under_the_old_code(lab):
    source = lab.toys.read_text()
    suite = sabotaged("hang", plugins=[str(lab.write("edited.py", source))])
    command = lab.start("run", lab.suite(suite), "--jobs", 1)
    lab.wait_for(lambda: any(lab.folder.glob("pid-*")))
    lab.write("edited.py", source.replace("return self.params.action", "return 1"))
    lab.write("mended", "")
    command.communicate(timeout=120)
    before, after = lab.column("SELECT error FROM runs")
    assert before is None
    assert "The plugin changed while the suite was running" in after


@posix
@pytest.mark.ci
def test_random_kills_lose_no_finished_run_and_change_no_number(lab):
    spec = importlib.util.spec_from_file_location("soak", Path(__file__).parents[2] / "benchmarks" / "soak.py")
    spec.loader.exec_module(soak := importlib.util.module_from_spec(spec))
    outcome = soak.soak(lab.folder, kills=4, seeds=4, seed=0)
    assert outcome == {"kills": 4, "finished runs lost": 0, "orphans": 0, "tables equal": True}
