"""The official client, on a link of our own, leaving the agents' reports undecoded."""

import atexit
import warnings
from typing import Any, NamedTuple

from . import UnityParams
from .link import Link  # and with it `protocol`, which must come before the client

# isort: split
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

_ENGINE = {"width": 84, "height": 84, "quality_level": 5, "target_frame_rate": -1, "capture_frame_rate": 60}
"""As `mlagents-learn` sets it by default, so that a game runs alike under both."""


class Reports(NamedTuple):
    """One behaviour's `AgentInfoProto`s in one message."""

    decisions: list[Any]
    terminals: list[Any]


class Client(UnityEnvironment):
    def __init__(self, link: Link, params: UnityParams, seed: int, areas: int) -> None:
        """`areas` is for a Training Area Replicator, and other scenes ignore it."""
        engine, parameters, self.stats = (
            EngineConfigurationChannel(),
            EnvironmentParametersChannel(),
            StatsSideChannel(),
        )
        engine.set_configuration_parameters(time_scale=params.time_scale, **_ENGINE)
        for name, value in params.environment_parameters.items():
            parameters.set_float_parameter(name, value)
        self._link, self.failure = link, link.peer.failure
        try:  # with no file to launch, the client waits for a player to dial, as it does for the Editor
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # its use of distutils
                super().__init__(seed=seed % 2**31, side_channels=[engine, parameters, self.stats], num_areas=areas)
        finally:
            atexit.unregister(self._close)

    def close(self) -> None:
        self._link.close()

    def _get_communicator(self, *_: object) -> Link:
        return self._link

    def _send_academy_parameters(self, parameters: Any) -> Any:
        """The client checks versions too, but only once it has closed the link, and the log with it."""
        greeting = super()._send_academy_parameters(parameters)
        version = greeting.rl_initialization_output.communication_version
        if version.partition(".")[0] != self.API_VERSION.partition(".")[0]:
            cure = "rebuild it with a com.unity.ml-agents package from 1.0 to 4.x"
            raise self.failure(f"speaks protocol {version or 'unknown'}, and the client {self.API_VERSION}; {cure}")
        return greeting

    def _update_state(self, output: Any) -> None:
        """The client would decode every agent's pictures, those of idle agents too, and only in the older layout."""
        for behavior in self._env_specs:
            reports = self._env_state[behavior] = Reports([], [])
            for info in output.agentInfos[behavior].value:
                (reports.terminals if info.done else reports.decisions).append(info)
        self._side_channel_manager.process_side_channel_message(output.side_channel)
