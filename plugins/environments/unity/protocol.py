"""Makes `mlagents_envs` importable beside a current protobuf. Import this before any of its modules.

Its generated modules build their descriptors by hand, which protobuf 4 and later refuse. Each also carries its
serialized descriptor, from which protobuf can build the same classes, with its fast parser behind them.
"""

import ast
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.internal import builder

_PACKAGE = import_module("mlagents_envs.communicator_objects")
_FOLDER = Path(_PACKAGE.__path__[0])


@cache
def _rebuild(proto: str) -> ModuleType:
    """The module of one .proto file, after those that it imports."""
    name = f"{proto}_pb2"
    source = (_FOLDER / f"{name}.py").read_text(encoding="utf-8")
    literal = source.partition("serialized_pb=_b(")[2].partition(")\n")[0]
    serialized = ast.literal_eval(literal).encode("latin1")
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
        _rebuild(Path(dependency).stem)
    module = ModuleType(f"{_PACKAGE.__name__}.{name}")
    descriptor = descriptor_pool.Default().AddSerializedFile(serialized)
    builder.BuildTopDescriptorsAndMessages(descriptor, module.__name__, vars(module))
    sys.modules[module.__name__] = module
    setattr(_PACKAGE, name, module)
    return module


for _file in _FOLDER.glob("*_pb2.py"):
    _rebuild(_file.stem.removesuffix("_pb2"))

Message = _rebuild("unity_message").UnityMessageProto
AgentInfo = _rebuild("agent_info").AgentInfoProto
Observation = _rebuild("observation").ObservationProto
BrainParameters = _rebuild("brain_parameters").BrainParametersProto
service: Any = import_module(f"{_PACKAGE.__name__}.unity_to_external_pb2_grpc")

RESET = _rebuild("command").RESET
GOAL = 1
"""The type of an observation that is a goal signal."""
OK, CLOSING = 200, 400
"""A message's status."""
UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]
"""gRPC's options for messages of any size. Past its default of 4 MiB, a player would seem to have quit."""
