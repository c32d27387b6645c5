"""Each call has a process of its own, which ends with all that it started."""

import io
import os
import subprocess
import sys
from functools import partial

import psutil
import pytest

from benchmark_core import InputError
from benchmark_core.processes.worker import Died, in_fresh_process


def fresh(code, **options):
    return in_fresh_process(partial(eval, code, {}), **options)


def test_a_call_sees_this_process_as_it_is_now_and_nothing_of_the_last_call(lab, monkeypatch):
    fresh("setattr(__import__('json'), 'mark', 1)")
    monkeypatch.setenv("COLOUR", "green")
    assert not fresh("hasattr(__import__('json'), 'mark')")
    assert in_fresh_process(partial(os.getenv, "COLOUR")) == "green"
    assert lab.folder.samefile(in_fresh_process(os.getcwd))


@pytest.mark.parametrize("status", [0, 3])
def test_a_death_is_reported_and_spoils_no_later_call(status):
    with pytest.raises(Died, match=f"exit status {status}"):
        in_fresh_process(partial(os._exit, status))
    assert fresh("1 + 1") == 2


def test_errors_come_back_whole():
    with pytest.raises(InputError) as refusal:
        in_fresh_process(partial(exec, "import benchmark_core; raise benchmark_core.InputError('a', 'b')", {}))
    assert refusal.value.problems == ("a", "b")
    with pytest.raises(RuntimeError, match="SystemExit"):
        in_fresh_process(sys.exit)


def test_neither_a_thread_nor_a_child_outlives_a_call(lab):
    fresh("__import__('threading').Timer(600, print).start()")
    child = fresh(f"__import__('subprocess').Popen([{sys.executable!r}, '-c', 'import time; time.sleep(600)']).pid")
    lab.wait_for(lambda: not psutil.pid_exists(child) or not lab.alive([psutil.Process(child)]))


def test_a_call_that_holds_the_gil_is_ended_by_its_timeout_or_with_its_caller(lab):
    stuck = "open('pid', 'w').write(str(__import__('os').getpid())), __import__('re').match('(a+)+b', 'a' * 99)"
    with pytest.raises(TimeoutError):
        fresh(stuck, timeout=0.2)
    (lab.folder / "pid").unlink(missing_ok=True)
    imports = "from functools import partial; from benchmark_core.processes.worker import in_fresh_process"
    caller = subprocess.Popen([sys.executable, "-c", f"{imports}; in_fresh_process(partial(eval, {stuck!r}))"])
    lab.wait_for(lambda: (lab.folder / "pid").exists() and (lab.folder / "pid").read_text())
    process = psutil.Process(int((lab.folder / "pid").read_text()))
    caller.kill()
    caller.wait()
    lab.wait_for(lambda: not lab.alive([process]))


def test_the_console_is_the_callers_even_where_that_is_no_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("γ\n"))
    assert fresh("input('which? ')", console=True) == "γ"
    assert capsys.readouterr().out == "which? "
