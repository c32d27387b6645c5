"""Whether a policy that was trained on one environment can act on one of its tests."""

from ..records.settings import Settings
from ..suite.yaml import KeyPath
from .look import Findings
from .probe import Probe

_CURE = "a test must keep the spaces; to train on both, use sweep or another entry"


def unfit_for_test(settings: Settings, trained_on: Probe, test: Findings) -> tuple[KeyPath, str] | None:
    """The test's key that is at fault, and why."""
    if not isinstance(probe := test.observations.get(settings.observation), Probe):
        kinds = " or ".join(test.observations)
        return test.refusal or (
            (),
            f"its observation is {kinds}, but policies are trained on {settings.observation}; {_CURE}",
        )
    for what, ours, theirs in (
        ("observation space", probe.observation_space, trained_on.observation_space),
        ("action space", probe.action_space, trained_on.action_space),
    ):
        if ours != theirs:
            return (), f"its {what} is {_shown(ours)}, but policies are trained on {_shown(theirs)}; {_CURE}"
    if probe.masked != trained_on.masked:
        return (), f"it has {'' if probe.masked else 'no '}action masks, unlike the training; {_CURE}"
    if isinstance(view := probe.views.get(repr(list(settings.algorithm_wrappers))), str):
        return (), f"the wrappers of {settings.algorithm} are refused here: {view}"
    return None


def _shown(space: object) -> str:
    return " ".join(str(space).split())
