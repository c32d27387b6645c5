"""Players that do what the stand-in never would. The first argument names the act; each speaks the real protocol."""

import argparse
import os
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import numpy as np

from benchmark_plugins.environments.unity.academy import Academy, camera, discrete, read_command_line, vector
from benchmark_plugins.environments.unity.protocol import RESET, AgentInfo

parser = argparse.ArgumentParser()
parser.add_argument("act")
parser.add_argument("detail", nargs="?")
options = read_command_line(parser)
academy = Academy(options.mlagents_port)
IN_TRAINING = options.logFile.name.startswith("training")


def agent(number, *observations, **fields):
    return AgentInfo(id=number, observations=observations or [vector([0.5])], **fields)


def connect(**behaviors):
    academy.behaviors = {f"{name}?team=0": spec for name, spec in (behaviors or {"A": discrete(2)}).items()}
    seed = academy.greet()
    academy.exchange({})
    return np.random.default_rng(seed)


def send(*infos, **others):
    """Report A's agents. Returns their actions, or None for a reset."""
    reply = academy.exchange({f"{name}?team=0": each for name, each in {"A": infos, **others}.items()})
    actions = reply.agent_actions["A?team=0"].value
    return None if reply.command == RESET else [[*each.discrete_actions, *each.continuous_actions] for each in actions]


def forever(*infos, **others):
    while True:
        send(*infos, **others)


def fail():
    print("NullReferenceException: the last words")
    if options.detail == "hang":
        time.sleep(600)
    if options.detail == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    os._exit(3)


def fails_at_once():
    fail()


def fails_in_the_handshake():
    academy.greet()
    fail()


def fails_in_training():
    connect()
    for step in count():
        send(agent(0, done=True), agent(0))
        if step == 5 and IN_TRAINING:
            fail()


def fails_only_once():
    if not Path("failed").exists():
        Path("failed").touch()
        fail()
    connect()
    forever(agent(0, done=True), agent(0))


def stalls_with_a_child():
    """Like a script that starts the game. Neither notices when the trainer goes."""
    connect()
    while not IN_TRAINING:
        send(agent(0, done=True), agent(0))
    send(agent(0))
    send(agent(0))
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
    Path("pids.part").write_text(f"{os.getppid()} {os.getpid()} {child.pid}")
    Path("pids.part").rename("pids")
    time.sleep(600)


def speaks_another_protocol():
    print("Built with package 0.15")
    academy.greet("0.15.0")
    academy.exchange({})


def changes_behavior():
    """As WallJump's agents do, with `SetModel`."""
    connect(A=discrete(2), B=discrete(2))
    send(agent(0))
    forever(agent(0, done=True), B=[agent(0)])


def teams():
    connect()
    academy.behaviors["A?team=1"] = discrete(2)
    while True:
        academy.exchange({"A?team=0": [agent(0)], "A?team=1": [agent(1)]})


def two_behaviors():
    """B appears late, and decides more often than A."""
    connect(A=discrete(2), B=discrete(3))
    send(agent(0))
    while True:
        send(B=[agent(1, vector([1, 2, 3]), reward=7)])
        send(agent(0, reward=1), B=[agent(1, vector([1, 2, 3]), reward=7)])


def groups():
    connect()
    forever(agent(0, group_id=1), agent(1, group_id=1))


def big_camera():
    rng = connect()
    forever(agent(0, camera(rng.integers(256, size=(700, 700, 3), dtype=np.uint8), png=False, channels_first=True)))


def mirror():
    """Three agents with a camera each, that observe their last actions."""
    continuous = options.detail == "continuous"
    connect(A={"action_spec": {"num_continuous_actions": 2}} if continuous else discrete(2, 3))
    picture = camera(np.full((4, 6, 3), 9, np.uint8), png=True, channels_first=False, name="Top.Camera")
    mask, actions = [] if continuous else [False, False, True, False, False], None
    while True:
        actions = actions or [[0, 0]] * 3
        everyone = vector(np.ravel(actions), "Actions")
        actions = send(*(agent(i, picture, everyone, action_mask=mask) for i in range(3)))


def churn():
    """Five agents that report in any order. Each observes its episode's serial number, its age and its last action.

    The reward is the serial number times the action. An episode ends at random, and is interrupted if that is odd.
    With the detail `unruly`, each decides at random times, so a successor may come long after an agent has left.
    """
    rng, serials = connect(), count(1)

    def born(number=None):
        serial = next(serials)
        return {"id": number or -serial, "serial": serial, "age": 0, "action": 0}

    def report(each, **fields):
        observation = vector([each["serial"], each["age"], each["action"]])
        return agent(each["id"], observation, reward=each["serial"] * each["action"], **fields)

    agents, terminals = [born() for _ in range(5)], [agent(999, vector([0, 0, 0]), done=True, reward=50)]
    for tick in count():
        if terminals and rng.random() < 0.5:
            send(*terminals)
            terminals = []
        deciding = [i for i in rng.permutation(5) if options.detail != "unruly" or not tick or rng.random() < 0.4]
        actions = send(*terminals, *(report(agents[i]) for i in deciding))
        terminals = []
        for i, (action,) in zip(deciding, actions, strict=True):
            each = agents[i]
            each.update(age=each["age"] + 1, action=action)
            if rng.random() < 0.3:
                terminals.append(report(each, done=True, max_step_reached=each["serial"] % 2 == 1))
                agents[i] = born(each["id"] if rng.random() < 0.5 else None)


def short_and_long():
    """Four agents. Each episode lasts 1 step or 30, evenly, and pays 1 a step."""
    rng = connect()
    with Path("launches").open("a") as launches:
        print(options.logFile.stem, file=launches)
    left, infos = rng.choice([1, 30], 4), [agent(i, reward=1000) for i in range(4)]  # earned before any decision
    while send(*infos) is not None:
        left -= 1
        infos = [agent(i, reward=1, done=True) for i in np.flatnonzero(left == 0)]
        infos += [agent(i, reward=float(left[i] > 0)) for i in range(4)]
        left = np.where(left, left, rng.choice([1, 30], 4))


def recording():
    from recordings import messages, read

    brain, records = read(Path(options.detail))
    connect(A={field.name: value for field, value in brain.ListFields() if field.name.startswith("vector_action")})
    for infos in messages(records):
        print(send(*infos))


globals()[options.act]()
