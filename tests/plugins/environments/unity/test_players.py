"""Finding and launching players, and what happens when they fail."""

import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from unittest.mock import patch

import psutil
import pytest

from benchmark_plugins.environments.unity import Unity, builds
from benchmark_plugins.environments.unity.builds import command_of
from benchmark_plugins.environments.unity.link import Link
from benchmark_plugins.environments.unity.process import PlayerError

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals or permissions")


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (["fails_at_once"], "exited with code 3 before it connected"),
        (["fails_in_the_handshake"], "exited with code 3 during the handshake"),
        (["speaks_another_protocol"], "speaks protocol 0.15.0, and the client 1.5.0.*package from 1.0 to 4.x"),
    ],
)
def test_a_player_that_cannot_start_says_why_with_its_log(launch, puppet, act, cause):
    with pytest.raises(PlayerError, match=rf"(?s)log ends:\n.*(the last words|package 0.15).*{cause}"):
        launch(puppet(*act))


@posix
def test_a_player_that_never_connects_is_given_up(lab, launch):
    lab.write("Mute", "#!/bin/sh\necho No display\nsleep 600").chmod(0o755)
    with pytest.raises(PlayerError, match=r"(?s)No display.*did not connect within 0.5 s"):
        launch({"player": "Mute", "timeout": 0.5})


@posix
def test_a_player_without_permission_to_run_names_the_cure(lab, launch):
    lab.write("Game.x86_64", "")
    with pytest.raises(PlayerError, match=r"chmod \+x"):
        launch({"player": "Game.x86_64"})


@pytest.mark.parametrize(
    ("how", "timeout", "cause"),
    [pytest.param("kill", 60, "was killed", marks=posix), ("hang", 3, "sent nothing for 3 s")],
)
def test_a_player_that_is_killed_or_hangs_fails_its_run_alone(lab, puppet, suite, monkeypatch, how, timeout, cause):
    def however_slowly_it_starts(link, *arguments, initialize=Link.initialize):
        with patch.object(link, "_timeout", 120):
            return initialize(link, *arguments)

    monkeypatch.setattr(Link, "initialize", however_slowly_it_starts)
    plan = suite(puppet("fails_in_training", how, timeout=timeout))
    plan["environments"]["basic"] = {}
    lab.run_here(plan)
    failed, completed = lab.sql("SELECT status, error FROM runs ORDER BY environment DESC")
    assert (failed["status"], completed["status"]) == ("failed", "completed")
    assert cause in failed["error"]
    assert "the last words" in failed["error"]
    (log,) = lab.results.glob("records/*/training-0.log")
    assert "the last words" in log.read_text()


def test_a_missing_player_fails_its_runs_and_says_where_it_was_sought(lab, suite):
    (error,) = lab.run_here(suite({"player": "builds/Nothing"})).errors.values()
    assert f"there is no Unity player at {lab.folder / 'builds' / 'Nothing'}" in error


def test_a_player_that_failed_while_planning_never_trains_on_guessed_settings(lab, puppet, suite):
    (error,) = lab.run_here(suite(puppet("fails_only_once"))).errors.values()
    assert error.endswith("exited with code 3 before it connected")


@posix
@pytest.mark.parametrize("victim", ["command", "worker", "interrupt"])
def test_no_player_outlives_its_run(lab, puppet, suite, victim):
    command = lab.start("run", lab.suite(suite(puppet("stalls_with_a_child"))), preexec_fn=lab.default_signals)
    lab.wait_for(lambda: (lab.folder / "pids").exists() or command.poll() is not None)
    assert command.returncode is None, command.communicate()
    worker, *players = (psutil.Process(int(pid)) for pid in (lab.folder / "pids").read_text().split())
    if victim == "interrupt":
        command.send_signal(signal.SIGINT)
        next(line for line in command.stderr if "press Ctrl-C" in line)  # a stalled job comes to no checkpoint
        command.send_signal(signal.SIGINT)
    else:
        (worker if victim == "worker" else command).kill()
    lab.wait_for(lambda: not lab.alive(players))
    command.communicate()
    assert command.returncode == {"command": -signal.SIGKILL, "worker": 1, "interrupt": 130}[victim]


def test_a_script_that_never_closes_its_environment_ends_and_so_does_the_player(lab):
    script = """
        import psutil
        from benchmark_plugins.environments.unity import Unity
        env = Unity(Unity.Params(player="stepmark-stand-in")).make()
        print(*(child.pid for child in psutil.Process().children()))
    """
    pids = subprocess.check_output([sys.executable, lab.write("script.py", script)], timeout=120).split()
    assert len(pids) == 2  # the player and its keeper
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            lab.wait_for(lambda pid=pid: not lab.alive([psutil.Process(int(pid))]))


def test_players_are_awaited_on_loopback_ports_of_their_own(stand_in):
    game, here = Unity(Unity.Params(**stand_in("--game basic"))), psutil.Process()
    with closing(game.launch(1, 0, None, print)), closing(game.launch(1, 0, None, print)):
        commands = [child.cmdline() for child in here.children()]
        ports = {int(words[words.index("--mlagents-port") + 1]) for words in commands if "--mlagents-port" in words}
        sockets = here.net_connections() or psutil.net_connections()  # Wine does not say whose they are
    addresses = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN and each.laddr.port in ports]
    assert [address.ip.removeprefix("::ffff:") for address in addresses] == ["127.0.0.1"] * 2


@pytest.mark.parametrize(
    ("player", "executable", "data"),
    [
        ("my.apps/Game.x86_64", "my.apps/Game.x86_64", "my.apps/Game_Data"),
        ("builds\\Game.exe", "builds/Game.exe", "builds/Game_Data"),
        ("Game.app", "Game.app/Contents/MacOS/My Game", "Game.app/Contents"),
    ],
)
def test_a_build_is_its_executable_and_its_data_but_not_its_timers(lab, player, executable, data):
    files = {lab.write(name, "") for name in (executable, f"{data}/level0")}
    lab.write(f"{data}/ML-Agents/Timers/Game_timers.json", "")
    game = Unity(Unity.Params(player=player))
    game.folder = lab.folder
    assert command_of(player, lab.folder) == [str(lab.folder / executable)]
    assert {file for part in game.dependencies() for file in [part, *part.rglob("*")] if file.is_file()} == files


@pytest.mark.parametrize("suffix", [".exe", ".x86_64"])
def test_a_builds_folder_is_searched_for_the_executable_that_has_data(lab, monkeypatch, suffix):
    monkeypatch.setattr(builds, "_SUFFIX", suffix)
    lab.write(f"Build [2]/UnityCrashHandler64{suffix}", "")
    parts = [
        lab.write(f"Build [2]/{name}", "") for name in (f"My Game{suffix}", "My Game_Data/level0", "UnityPlayer.dll")
    ]
    assert command_of("Build [2]", lab.folder) == [str(parts[0])]
    assert set(builds.files_of("Build [2]", lab.folder)) == set(parts)
    for name in (f"Old{suffix}", "Old_Data/level0"):
        lab.write(f"Build [2]/{name}", "")
    with pytest.raises(FileNotFoundError, match=rf"several Unity players \(My Game{suffix}, Old{suffix}\)"):
        command_of("Build [2]", lab.folder)


def test_without_the_extra_unity_says_what_to_install_and_nothing_loads_grpc(lab, stand_in, suite):
    script = """
        import sys
        import benchmark_core as stepmark
        try:
            stepmark.validate("suite.yaml")
        except stepmark.InputError as error:
            print(error, {"grpc", "torch"} & set(sys.modules))
    """
    lab.write("site/sitecustomize.py", "import sys; sys.modules['mlagents_envs'] = None")
    lab.suite(suite(stand_in("")) | {"plugins": []})
    env = os.environ | {"PYTHONPATH": str(lab.folder / "site")}
    output = subprocess.check_output([sys.executable, lab.write("script.py", script)], text=True, env=env)
    assert output.strip().endswith('pip install ".[unity]" set()')
