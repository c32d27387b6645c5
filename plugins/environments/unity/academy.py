"""The player's side of the protocol, in the order that Unity's Academy speaks it."""

import argparse
import io
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from PIL import Image

from .protocol import OK, UNLIMITED, Message, Observation, service
from .sensors import CHANNELS_FIRST, CHANNELS_LAST

# isort: split
from mlagents_envs.side_channel import DefaultTrainingAnalyticsSideChannel, IncomingMessage, OutgoingMessage
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

_CAPABILITIES = (
    "baseRLCapabilities",
    "concatenatedPngObservations",
    "compressedChannelMapping",
    "hybridActions",
    "variableLengthObservation",
    "multiAgentGroups",
)


def read_command_line(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Add the arguments that every Unity player takes, and send what is printed to the log that they name."""
    parser.add_argument("--mlagents-port", type=int, required=True, help="the trainer's port on this machine")
    parser.add_argument("-logFile", type=Path, help="where to write the log, in place of the terminal")
    parser.add_argument("-nographics", action="store_true", help="render nothing: pictures come out black")
    parser.add_argument("-batchmode", action="store_true", help="open no window")
    options = parser.parse_args()
    if options.logFile:
        sys.stdout = sys.stderr = options.logFile.open("w", buffering=1, encoding="utf-8")
    return options


class Academy:
    """Dials a trainer. When the trainer hangs up, any method may raise `SystemExit`."""

    def __init__(self, port: int) -> None:
        self._exchange = service.UnityToExternalProtoStub(
            grpc.insecure_channel(f"127.0.0.1:{port}", UNLIMITED)
        ).Exchange
        self._parameters, self._stats = _Parameters(), StatsSideChannel()
        self._channels = SideChannelManager([self._parameters, self._stats, _Engine(), _Analytics()])
        self._described: set[str] = set()
        self.parameters = self._parameters.values
        self.areas = 0
        """How many the trainer wants of a Training Area Replicator. `greet` sets it."""
        self.behaviors: dict[str, dict[str, Any]] = {}
        """The fields of each behaviour's `BrainParametersProto`, by its name."""

    def greet(self, version: str = "1.5.0") -> int:
        """The first half of the handshake. Returns the seed."""
        capabilities = dict.fromkeys(_CAPABILITIES, True)
        greeting = {"communication_version": version, "package_version": "stand-in", "capabilities": capabilities}
        reply = self._call(Message(unity_output={"rl_initialization_output": greeting})).rl_initialization_input
        self.areas = max(reply.num_areas, 1)
        return reply.seed

    def exchange(self, reports: Mapping[str, Sequence[Any]]) -> Any:
        """Report agents by behaviour, and return the trainer's command and actions. The handshake ends with none."""
        message = Message()
        output = message.unity_output
        for behavior, infos in reports.items():
            output.rl_output.agentInfos[behavior].value.extend(infos)
            if infos and behavior not in self._described:
                self._described.add(behavior)
                output.rl_initialization_output.brain_parameters.add(
                    brain_name=behavior, is_training=True, **self.behaviors[behavior]
                )
        if stats := self._channels.generate_side_channel_messages():
            output.rl_output.side_channel = bytes(stats)
        reply = self._call(message).rl_input
        self._channels.process_side_channel_message(reply.side_channel)
        return reply

    def record(self, name: str, value: float) -> None:
        """As `StatsRecorder.Add`."""
        message = OutgoingMessage()
        message.write_string(name)
        message.write_float32(value)
        message.write_int32(0)  # to be averaged
        self._stats.queue_message_to_send(message)

    def _call(self, message: Any) -> Any:
        message.header.status = OK
        try:
            reply = self._exchange(message)
        except grpc.RpcError as error:
            raise SystemExit(f"The trainer has gone: {error.details()}") from None
        if reply.header.status != OK:
            raise SystemExit(0)
        return reply.unity_input


class _Parameters(EnvironmentParametersChannel):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, float] = {}

    def on_message_received(self, message: IncomingMessage) -> None:
        name = message.read_string()
        if message.read_int32() == self.EnvironmentDataTypes.FLOAT:
            self.values[name] = message.read_float32()


class _Engine(EngineConfigurationChannel):
    def on_message_received(self, message: IncomingMessage) -> None:
        if message.read_int32() == self.ConfigurationType.TIME_SCALE:
            print(f"Time scale {max(message.read_float32(), 1):g}")  # as Unity does, without a word


class _Analytics(DefaultTrainingAnalyticsSideChannel):
    def on_message_received(self, message: IncomingMessage) -> None:
        """Trainers describe themselves here. It goes nowhere."""


def discrete(*branches: int, continuous: int = 0) -> dict[str, Any]:
    """A behaviour with these branches, and perhaps continuous actions too, for `Academy.behaviors`."""
    sizes = {"num_discrete_actions": len(branches), "discrete_branch_sizes": branches}
    return {"action_spec": sizes | {"num_continuous_actions": continuous}}


def vector(values: Any, name: str = "VectorSensor") -> Any:
    return Observation(name=name, shape=np.shape(values), float_data={"data": np.ravel(values).tolist()})


def camera(pixels: np.ndarray, png: bool, channels_first: bool, name: str = "CameraSensor") -> Any:
    """From a picture with its channels last. For PNG, it is one or more RGB frames."""
    arranged = pixels.transpose(2, 0, 1) if channels_first else pixels
    if png:
        stream = io.BytesIO()
        for frame in np.dsplit(pixels, pixels.shape[2] // 3):
            Image.fromarray(frame).save(stream, "PNG", compress_level=1)
        observation = Observation(
            name=name, shape=arranged.shape, compression_type=1, compressed_data=stream.getvalue()
        )
    else:
        observation = vector(arranged / 255, name)
    observation.dimension_properties.extend(CHANNELS_FIRST if channels_first else CHANNELS_LAST)
    return observation
