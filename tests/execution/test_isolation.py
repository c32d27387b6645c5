"""Nothing that one job or one look leaves behind reaches another."""

import sys
import threading

import pytest

import benchmark_core as stepmark
from benchmark_core.store.folder import publish

LEAVER = """
import threading
import gymnasium as gym
from benchmark_core import Algorithm, Environment, hookimpl
from benchmark_plugins.environments.basic import Basic

{at_import}

class Marked(Basic):
    name = "marked"
    def make(self):
        gym.made = True
        return super().make()

class Leaver(Algorithm):
    name = "leaver"
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.run.log("left", getattr(gym, "left", 0) + hasattr(gym, "made"))
        self.run.log("threads", sum(thread.name == "leftover" for thread in threading.enumerate()))
    def learn(self, env):
        gym.left = 1
        threading.Thread(target=threading.Event().wait, name="leftover").start()
        self.run.log("import intact", {intact})
        print("γ is fine")
    def act(self, batch):
        return [0] * len(batch)

@hookimpl
def register_algorithms(): return [Leaver]
@hookimpl
def register_environments(): return [Marked]
"""
SUITE = {
    "seeds": 3,
    "steps": 5,
    "environments": ["marked", "basic"],
    "algorithms": {"leaver": {"environments": "basic"}},
}


def logged(lab):
    return dict(lab.column("SELECT DISTINCT (name, value) FROM metrics ORDER BY 1 DESC")), lab.value(
        "SELECT count(DISTINCT (name, value)) FROM metrics"
    )


@pytest.mark.parametrize("options", [("--jobs", 1), ("--jobs", 2), ("--debug",)])
@pytest.mark.parametrize("installed", [False, True])
def test_no_job_inherits_module_state_or_a_thread(lab, installed, options):
    source = LEAVER.format(at_import="", intact=1)
    env = lab.install("leaver", source) if installed else None
    files = [] if installed else [str(lab.write("leaver.py", source))]
    result = lab.command("run", lab.suite(SUITE | {"plugins": files}), *options, env=env)
    assert result.returncode == 0, result.stderr
    assert logged(lab) == ({"left": 0, "threads": 0, "import intact": 1}, 3)
    logs = [log.read_text(encoding="utf-8") for log in lab.results.glob("records/*/log.txt")]
    assert "".join([*logs, result.stdout]).count("γ is fine") == 3


@pytest.mark.parametrize(
    ("at_import", "intact"),
    [
        ("T = threading.Thread(target=threading.Event().wait, daemon=True); T.start()", "T.is_alive()"),
        ("F = open(__file__)", "F.readline() == 'import threading\\n'"),
    ],
)
@pytest.mark.ci
def test_each_job_has_its_own_thread_or_file_from_an_installed_plugins_import(lab, at_import, intact):
    env = lab.install("leaver", LEAVER.format(at_import=at_import, intact=intact))
    assert lab.command("run", lab.suite(SUITE | {"plugins": []}), "--jobs", 1, env=env).returncode == 0
    assert logged(lab) == ({"left": 0, "threads": 0, "import intact": 1}, 3)


@pytest.mark.parametrize("command", [["validate"], ["run", "--dry-run"]])
def test_an_environment_that_crashes_as_it_is_made_does_not_end_the_command(lab, command):
    source = lab.toys.read_text().replace("return LotteryEnv()", "os._exit(7)")
    suite = {"plugins": [str(lab.write("crash.py", source))], "steps": 9, "environments": ["lottery", "clock"]}
    result = lab.command(*command, lab.suite(suite | {"algorithms": ["random"]}))
    assert result.returncode == 0
    assert "random on lottery: its runs will fail, with The worker process died with exit status 7" in result.stderr


def test_the_callers_process_never_imports_a_plugin_file(lab):
    lab.write("beside.py", "")
    lab.write("mine.py", "import beside\n" + lab.toys.read_text())
    before = list(sys.path)
    stepmark.run(lab.suite({"plugins": ["mine.py"], "steps": 5, "environments": ["clock"], "algorithms": ["constant"]}))
    assert "beside" not in sys.modules
    assert sys.path == before


def test_a_job_is_stored_though_a_scanner_has_its_log_open(lab):
    """Windows refuses the move until the file is closed."""
    scanned = lab.write("staging/job/log.txt", "text").open()
    (closing := threading.Timer(0.3, scanned.close)).start()
    publish(lab.folder / "staging/job", lab.folder / "records/job")
    closing.join()
    assert (lab.folder / "records/job/log.txt").read_text() == "text"
