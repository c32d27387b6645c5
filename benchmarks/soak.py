"""Kill the command and its workers again and again, and check that nothing is lost, changed or left behind.

python benchmarks/soak.py [KILLS]     many short runs, killed at random moments
python benchmarks/soak.py learners    every learner, killed in mid-run and in mid-checkpoint (needs MuJoCo and ALE)
"""

import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import benchmark_core as stepmark

SUITE = """
name: soak
seeds: {seeds}
steps: 10k
checkpoint_seconds: 0.01
evaluation: {{every: 2500}}
environments: [basic, gridworld]
algorithms:
  q-learning:
  random: {{observation: state}}
"""
ENDINGS = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]
LEARNERS = Path(__file__).with_name("soak.yaml")
TABLES = {
    "runs": "run_id, status, steps, final_return, final_win_rate",
    "episodes": "*",
    "evaluations": "* EXCLUDE (seconds)",
    "metrics": "*",
    "summary": "* EXCLUDE (mean_train_seconds)",
}


def soak(folder: Path, kills: int, seeds: int, seed: int) -> dict[str, object]:
    rng, suite = random.Random(seed), folder / "soak.yaml"
    suite.write_text(SUITE.format(seeds=seeds))
    began = time.monotonic()
    start(suite, folder / "unbroken").wait()
    longest, expected = time.monotonic() - began, tables(folder / "unbroken")
    done = lost = orphans = attempt = 0
    equal = True
    while done < kills:  # whenever a suite gets to its end, it is checked and another is begun
        attempt, finished = attempt + 1, set()
        results = folder / f"broken-{attempt}"
        while done < kills:
            command = start(suite, results)
            with suppress(psutil.TimeoutExpired):
                command.wait(rng.uniform(0, longest * 0.6))
                break
            family = strike(command, rng)
            done += 1
            orphans += len(survivors(family))
            now = completed(results)
            lost, finished = lost + len(finished - now), now
        start(suite, results).wait()
        equal &= tables(results) == expected
    return {"kills": done, "finished runs lost": lost, "orphans": orphans, "tables equal": equal}


def soak_learners(folder: Path, suite: Path, seed: int) -> dict[str, object]:
    """Each job is struck once it has a checkpoint: by turns while it writes the next, and at some moment after."""
    rng, results = random.Random(seed), folder / "broken"
    start(suite, folder / "unbroken").wait()
    struck: set[Path] = set()
    kills = halfwritten = orphans = 0
    while True:
        command, in_writing = start(suite, results), kills % 2
        while command.poll() is None and not (saved := _saved(results, in_writing) - struck):
            time.sleep(0.001)
        if command.poll() is not None:
            break
        if in_writing:  # stopped first, or the checkpoint would be whole by the time that the job ends
            for process in command.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if "python" in process.name():
                        process.suspend()
        else:
            time.sleep(rng.uniform(0, 0.05))
        orphans += len(survivors(strike(command, rng, [signal.SIGKILL] if in_writing else ENDINGS)))
        struck, kills, halfwritten = struck | saved, kills + 1, halfwritten + bool(_saved(results, True))
    (runs,) = stepmark.sql(
        """SELECT count(*) AS runs, count_if(status = 'completed') AS completed, count_if(resumes > 0) AS resumed,
            sum(dropped_episodes) AS "episodes dropped" FROM runs""",
        results,
    )
    outcome = {"kills": kills, "inside a checkpoint": halfwritten, **runs, "orphans": orphans}
    return outcome | {"tables equal": tables(results) == tables(folder / "unbroken")}


def _saved(results: Path, in_writing: bool) -> set[Path]:
    """The folders of the jobs that have a whole checkpoint, and perhaps half of the next."""
    with suppress(OSError):
        whole = {file.parent for file in results.glob("checkpoints/*/[0-9]*")}
        return whole & {file.parent for file in results.glob("checkpoints/*/partial-*")} if in_writing else whole
    return set()


def start(suite: Path, results: Path) -> psutil.Popen:
    command = [sys.executable, "-m", "benchmark_core", "run", str(suite), "--results", str(results), "--jobs", "2"]
    return psutil.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def strike(command: psutil.Popen, rng: random.Random, endings: list[int] = ENDINGS) -> list[psutil.Process]:
    """Half of the time a worker is killed first, and the command a moment later. Returns all that it had started."""
    family: list[psutil.Process] = []
    with suppress(psutil.NoSuchProcess):
        family += command.children(recursive=True)
        workers = [child for child in family if "python" in child.name()]
        if workers and rng.random() < 0.5:
            rng.choice(workers).kill()
            time.sleep(rng.uniform(0, 0.5))
    with suppress(psutil.NoSuchProcess):
        family += command.children(recursive=True)
        command.send_signal(rng.choice(endings))
    command.wait(120)
    return family


def survivors(family: list[psutil.Process]) -> list[psutil.Process]:
    def alive(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    deadline = time.monotonic() + 30
    while any(map(alive, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return [process for process in family if alive(process)]


def completed(results: Path) -> set[tuple[str, str]]:
    """With when each ended, so that a run that had to be trained again counts as lost."""
    if not any(results.glob("plans/*")):
        return set()
    rows = stepmark.sql("SELECT run_id, finished_at FROM runs WHERE status = 'completed'", results)
    return {(row["run_id"], row["finished_at"]) for row in rows}


def tables(results: Path) -> list[object]:
    return [stepmark.sql(f"SELECT {columns} FROM {table} ORDER BY ALL", results) for table, columns in TABLES.items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["learners"]:
            outcome = soak_learners(Path(scratch), LEARNERS, seed=1)
        else:
            outcome = soak(Path(scratch), kills=int(sys.argv[1]) if sys.argv[1:] else 100, seeds=10, seed=1)
    print(outcome)
    sys.exit(bool(outcome.get("finished runs lost") or outcome["orphans"] or not outcome["tables equal"]))
