"""Kill the command and its workers at random moments, and check that nothing is lost or left behind.

python benchmarks/soak.py [KILLS]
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
evaluation: {{every: 2500}}
environments: [basic, gridworld]
algorithms:
  q-learning:
  random: {{observation: state}}
"""
TABLES = {
    "runs": "run_id, status, steps, final_return, final_win_rate",
    "episodes": "*",
    "evaluations": "* EXCLUDE (seconds)",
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


def start(suite: Path, results: Path) -> psutil.Popen:
    command = [sys.executable, "-m", "benchmark_core", "run", str(suite), "--results", str(results), "--jobs", "2"]
    return psutil.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def strike(command: psutil.Popen, rng: random.Random) -> list[psutil.Process]:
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
        command.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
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
        outcome = soak(Path(scratch), kills=int(sys.argv[1]) if sys.argv[1:] else 100, seeds=10, seed=1)
    print(outcome)
    sys.exit(bool(outcome["finished runs lost"] or outcome["orphans"] or not outcome["tables equal"]))
