import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest
from hypothesis import settings
from ruamel.yaml import YAML

import benchmark_core as stepmark
from benchmark_core.execution.work import repeat_on_gpus
from benchmark_core.policies.play import replay
from benchmark_core.policies.restore import find_run
from benchmark_core.processes.worker import Worker
from benchmark_core.store import loading
from benchmark_core.store.folder import ResultsFolder

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")
os.environ |= {"OMP_NUM_THREADS": "1", "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}  # as in a worker

TOYS = Path(__file__).parent / "toys.py"


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where the learners train: cpu, cuda or mps")


@pytest.fixture(scope="session")
def device(request):
    """On a GPU, in full float32, so that its numbers can be held against a CPU's."""
    if (name := request.config.getoption("device")) != "cpu":
        os.environ["STEPMARK_CUDA_GRAPHS"] = "1"
        repeat_on_gpus()
        sys.modules["torch"].backends.cudnn.allow_tf32 = False
    return name


@pytest.fixture(scope="session", autouse=True)
def empty_database(tmp_path_factory):
    """Making one takes a third of a second, so this process makes it once, and copies it."""
    loading.create(file := tmp_path_factory.mktemp("database") / "empty.duckdb")
    with patch.object(loading, "create", partial(shutil.copyfile, file)):
        yield


class Lab:
    """An empty folder in which to write suites and plugins, run them and query the results.

    A suite is YAML text, or a dict. A dict gets one seed, and the plugins in toys.py, unless it says otherwise.
    """

    toys = TOYS

    def __init__(self, folder, device="cpu"):
        self.folder, self.device = folder, device
        self.results = folder / "results"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def install(self, name, source):
        """A distribution with an entry point, as pip would leave it. Returns the environment that has it."""
        self.write(f"site/{name}.py", source)
        self.write(f"site/{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        self.write(f"site/{name}-1.0.dist-info/entry_points.txt", f"[stepmark]\nplugin = {name}\n")
        paths = [str(self.folder / "site"), os.environ.get("PYTHONPATH", "")]
        return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

    def home(self, name):
        """The variables that give a process these folders for its state and its cache, as another user has."""
        return dict.fromkeys(
            ["XDG_STATE_HOME", "XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"], str(self.folder / name)
        )

    def suite(self, suite, name="suite.yaml"):
        if isinstance(suite, str):
            return self.write(name, suite)
        yaml = YAML(typ="safe", pure=True)
        yaml.sort_base_mapping_type_on_output = False
        device = {} if self.device == "cpu" else {"device": self.device}
        with (self.folder / name).open("w", encoding="utf-8") as stream:
            yaml.dump({"seeds": 1, "plugins": [str(TOYS)], **device, **suite}, stream)
        return self.folder / name

    def run(self, suite, **options):
        """On real worker processes."""
        return stepmark.run(self.suite(suite), self.results, **options)

    def run_here(self, suite, **options):
        with self.in_this_process():
            return self.run(suite, jobs=1, **options)

    @staticmethod
    @contextmanager
    def in_this_process():
        """Plans and trains here, which is quicker, and lets a test look inside. Imported modules stay as they are."""

        def submit(worker, call, preload, console=False):
            future = Future()
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
            return future

        with patch.object(Worker, "submit", submit), patch("benchmark_core.execution.work._send_output_to"):
            yield

    def train(self, suite, **options):
        """As `run_here`, and every run must complete."""
        completion = self.run_here(suite, **options)
        assert not completion.errors, next(iter(completion.errors.values()))
        return completion

    def replay(self, run_id):
        """As `play`, but in this process."""
        return replay(find_run(ResultsFolder(self.results), run_id), (TOYS,), None, None)

    def problems(self, suite, **options):
        with pytest.raises(stepmark.InputError) as refusal, self.in_this_process():
            stepmark.validate(self.suite(suite), **options)
        return [problem.replace(f"{self.folder}{os.sep}", "") for problem in refusal.value.problems]

    def sql(self, query, *parameters):
        return stepmark.sql(query, self.results, parameters)

    def column(self, query, *parameters):
        return [next(iter(row.values())) for row in self.sql(query, *parameters)]

    def value(self, query, *parameters):
        (value,) = self.column(query, *parameters)
        return value

    def numbers(self):
        """Everything in the results that must repeat exactly."""
        tables = {
            "runs": "run_id, status, steps, final_return, final_win_rate, steps_to_threshold, group_seeds",
            "episodes": "*",
            "evaluations": "* EXCLUDE (seconds)",
            "metrics": "*",
        }
        return {table: self.sql(f"SELECT {columns} FROM {table} ORDER BY ALL") for table, columns in tables.items()}

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    @staticmethod
    def alive(processes):
        living = []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                living += [process] if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else []
        return living

    @staticmethod
    def default_signals():
        """A shell's background jobs ignore Ctrl-C, and their children inherit that."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def start(self, *arguments, **options):
        """The command, under way."""
        command = [sys.executable, "-m", "benchmark_core", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.folder, **pipes | options)

    def command(self, *arguments, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=300)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


@pytest.fixture
def lab(tmp_path, monkeypatch, device):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    yield Lab(tmp_path, device)
    for name, module in list(sys.modules.items()):  # helper modules that local plugins imported
        if str(tmp_path) in str(vars(module).get("__file__")) if hasattr(module, "__dict__") else False:
            del sys.modules[name]


@pytest.fixture
def here():
    """For tests that plan many suites, and whose subject is not the processes."""
    with Lab.in_this_process():
        yield
