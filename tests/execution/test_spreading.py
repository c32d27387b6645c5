"""A suite spread over shards, a Dask cluster or several GPUs gives the tables of a local run."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

import benchmark_core as stepmark
from benchmark_core.execution.jobs import make_jobs, select
from benchmark_core.execution.pools.local import share_gpus
from benchmark_core.execution.status import review
from benchmark_core.hardware import Hardware
from benchmark_core.store.folder import ResultsFolder
from benchmark_core.store.records import Records

SUITE = {
    "seeds": 3,
    "steps": 60,
    "environments": ["lottery"],
    "algorithms": {"q-learning": None, "crowd": {"params": {"stack": 2}}, "saboteur": {"params": {"how": "hang"}}},
}


def local_numbers(lab, suite):
    lab.write("mended", "")
    lab.results = lab.folder / "local"
    lab.train(suite)
    return lab.numbers()


@pytest.mark.ci
def test_three_shards_merged_give_a_local_runs_tables_and_merging_twice_changes_nothing(lab):
    expected, trained = local_numbers(lab, SUITE), []
    for shard in (1, 2, 3):
        lab.results = lab.folder / f"shard-{shard}"
        trained.append(lab.train(SUITE, shard=f"{shard}/3").trained)
        assert lab.value("SELECT count(*) FROM runs") == 9
    assert sum(trained) == 9
    assert min(trained) >= 2
    lab.results = lab.folder / "results"
    assert "9 runs added" in lab.command("merge", "shard-1", "shard-2", "shard-3").stdout
    assert lab.numbers() == expected
    files = sorted(lab.results.rglob("*"))
    again = stepmark.merge(["shard-1", "shard-2", "shard-3", "local"], "results")
    assert (again.added, again.conflicts) == (0, [])
    assert sorted(lab.results.glob("records/**/*")) == [file for file in files if "records" in file.parts[:-1]]
    assert lab.train(SUITE).trained == 0


def test_a_conflict_is_reported_and_never_overwritten(lab, monkeypatch):
    source = lab.toys.read_text().replace("return self.params.action", "return int(os.environ['ACTION'])")
    suite = {"plugins": [str(lab.write("moody.py", source))], "steps": 5, "environments": ["lottery"]}
    for action in ("1", "0"):
        monkeypatch.setenv("ACTION", action)
        lab.results = lab.folder / action
        lab.train(suite | {"algorithms": ["constant"]})
    before, result = lab.numbers(), lab.command("merge", "1", "--results", "0")
    assert result.returncode == 1
    assert "its numbers differ" in result.stderr
    assert lab.numbers() == before


def test_a_merge_replaces_a_failure_with_a_success_but_not_the_reverse(lab):
    suite = {"steps": 9, "environments": ["clock"], "algorithms": ["saboteur"]}
    lab.run_here(suite)
    shutil.copytree("results", "failed")
    local_numbers(lab, suite)
    assert stepmark.merge(["failed"], "local").added == 0
    assert stepmark.merge(["local"], "failed").added == 1
    assert [stepmark.sql("SELECT status FROM runs", folder) for folder in ("local", "failed")] == [
        [{"status": "completed"}]
    ] * 2


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links")
def test_a_merge_follows_no_link(lab):
    lab.train({"steps": 9, "environments": ["clock"], "algorithms": ["constant"]})
    (lab.results / lab.value("SELECT record FROM runs") / "policy" / "loot").symlink_to(lab.write("secret", "text"))
    assert stepmark.merge(["results"], "joined").added == 1
    assert not any(lab.folder.glob("joined/**/loot"))


@pytest.mark.parametrize("shard", ["0/3", "4/3", "1", "a/b"])
def test_a_shard_counts_from_one(lab, shard):
    with pytest.raises(stepmark.InputError, match="I from 1 to N"):
        lab.run(SUITE, shard=shard)


def test_several_gpus_share_the_jobs(lab):
    class Rig(Hardware):
        gpus = (10**10,) * 2

    plan = stepmark.validate(lab.suite(SUITE | {"algorithms": ["constant"]}))
    running = []
    for job in make_jobs(plan, review(plan, Records(ResultsFolder("results")), False), select(plan), Rig()):
        running.append(share_gpus(job.on("cuda"), running, Rig()))
    assert [job.device for job in running] == ["cuda:0", "cuda:1", "cuda:0"]


class Cluster:
    """A real scheduler and real workers on 127.0.0.1, each with a folder of its own."""

    def __init__(self, lab, cleanup):
        self.lab, self.cleanup, self.workers = lab, cleanup, {}
        file = lab.folder / "scheduler.json"
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        lab.wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, name, **env):
        self.workers[name] = self._start(
            name, "worker", self.address, "--nthreads", "1", "--local-directory", ".", **env
        )
        self.lab.wait_for(lambda: "Registered to" in (self.lab.folder / name / "log").read_text())

    def _start(self, name, *arguments, **env):
        (folder := self.lab.folder / name).mkdir(exist_ok=True)
        confined = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *map(str, arguments), *confined]
        with (folder / "log").open("w") as log:
            process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT, env=os.environ | env)
        self.cleanup.callback(self.kill, process)
        return process

    @staticmethod
    def kill(process):
        if process.poll() is None:
            for each in [process, *process.children()]:
                each.kill()
            process.wait()


@pytest.fixture
def cluster(lab):
    pytest.importorskip("distributed")
    with ExitStack() as cleanup:
        yield Cluster(lab, cleanup)


@pytest.mark.ci
def test_a_cluster_gives_a_local_runs_tables_though_a_worker_is_killed(lab, cluster):
    lab.write("project/my_toys.py", "import helpers.rates\n" + lab.toys.read_text())
    lab.write("project/helpers/__init__.py", "")
    lab.write("project/helpers/rates.py", "RATE = 1")
    suite = SUITE | {"plugins": ["project/my_toys.py"]}
    for name in ("a", "b"):
        cluster.add_worker(name)
    command = lab.start("run", lab.suite(suite), "--cluster", cluster.address)
    lab.wait_for(lambda: any(lab.folder.glob("[ab]/pid-*")))
    victim = next(lab.folder.glob("[ab]/pid-*")).parent.name
    lab.write(f"{'b' if victim == 'a' else 'a'}/mended", "")
    family = cluster.workers[victim].children(recursive=True)
    cluster.kill(cluster.workers[victim])
    _, stderr = command.communicate(timeout=200)
    assert command.returncode == 0, stderr
    lab.wait_for(lambda: not lab.alive(family))
    assert any(lab.results.glob("records/*/*/policy/table.npz"))
    numbers, tested = lab.numbers(), {"environments": {"lottery": {"tests": {"same": None}}}}
    assert lab.run(suite | tested | {"algorithms": ["q-learning"]}, cluster=cluster.address).trained == 0
    assert lab.column("SELECT final_return = mean_return FROM runs JOIN tests USING (run_id)") == [True] * 3
    assert numbers == local_numbers(lab, suite)


@pytest.mark.ci
def test_a_worker_with_other_plugin_code_is_refused_and_a_crash_stays_in_its_job(lab, cluster):
    def installed(where, source):
        lab.write(f"{where}/site/my_toys.py", source)
        lab.write(f"{where}/site/my_toys-1.dist-info/METADATA", "Name: my-toys\nVersion: 1\n")
        lab.write(f"{where}/site/my_toys-1.dist-info/entry_points.txt", "[stepmark]\ntoys = my_toys\n")
        return {"PYTHONPATH": str(lab.folder / where / "site")}

    source = lab.toys.read_text()
    here = os.environ | installed("here", source)
    algorithms = {"saboteur": {"params": {"how": "segfault"}}}
    run = ("run", lab.suite(SUITE | {"plugins": [], "algorithms": algorithms}), "--cluster", cluster.address)
    cluster.add_worker("other", **installed("other", source.replace("random() + action", "random() - action")))
    refused = lab.command(*run, env=here)
    assert refused.returncode == 2
    assert "every worker is refused (its plugins' code is not what the suite was planned with)" in refused.stderr
    cluster.add_worker("same", **installed("same", source))
    assert lab.command(*run, env=here).returncode == 1
    assert lab.column("SELECT status FROM runs") == ["failed", "completed", "completed"]
    assert not any(lab.folder.glob("other/pid-*"))


def test_shards_on_unlike_machines_cover_every_run_once(lab):
    entry = {"params": {"stack": 4, "memory": 10**8}}
    plan = stepmark.validate(lab.suite(SUITE | {"seeds": 11, "algorithms": {"crowd": entry, "constant": None}}))
    items, ids = review(plan, Records(ResultsFolder("results")), False), []
    for shard, memory in enumerate((2 * 10**8, 6 * 10**8, 10**10), 1):
        machine = type("Machine", (Hardware,), {"memory": memory})()
        ids += [
            each for job in make_jobs(plan, items, select(plan, shard=f"{shard}/3"), machine) for each in job.run_ids
        ]
    assert len(ids) == len(set(ids)) == 22


@pytest.mark.slow
def test_a_lost_workers_job_goes_on_from_its_checkpoint_on_that_machine(lab, cluster):
    suite = {"steps": "300k", "checkpoint_seconds": 0.05, "environments": ["gridworld"], "algorithms": ["q-learning"]}
    cluster.add_worker("first", **lab.home("machine"))
    command = lab.start("run", lab.suite(suite), "--cluster", cluster.address)
    lab.wait_for(lambda: any(lab.folder.glob("machine/**/checkpoints/*/[0-9]*")))
    cluster.kill(cluster.workers["first"])
    cluster.add_worker("second", **lab.home("machine"))
    assert command.wait(200) == 0
    assert lab.value("SELECT resumes FROM runs") == 1
    assert not any(lab.folder.rglob("checkpoints"))
    assert lab.numbers() == local_numbers(lab, suite)
