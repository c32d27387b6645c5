"""Unity's .demo files: a summary, a behaviour, and then each report of one agent with the action that it took."""

from itertools import pairwise

from google.protobuf.internal.decoder import _DecodeVarint32

from benchmark_plugins.environments.unity.protocol import AgentInfo, BrainParameters

# isort: split
from mlagents_envs.communicator_objects.agent_info_action_pair_pb2 import AgentInfoActionPairProto
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto

SUMMARY_BYTES = 33


def read(file):
    data = file.read_bytes()

    def parse(kind, position):
        size, start = _DecodeVarint32(data, position)
        return kind.FromString(data[start : start + size]), start + size

    summary, _ = parse(DemonstrationMetaProto, 0)
    brain, position = parse(BrainParameters, SUMMARY_BYTES)
    records = []
    for _ in range(summary.number_steps):
        record, position = parse(AgentInfoActionPairProto, position)
        records.append(record)
    return brain, records


def also_decides(record, following):
    """Early players kept an agent's id, and wrote its terminal and its next episode's first decision as one record."""
    return record.agent_info.done and record.agent_info.id == following.agent_info.id


def messages(records):
    for record, following in pairwise([*records, AgentInfoActionPairProto()]):
        info = record.agent_info
        yield (
            [info, AgentInfo(id=info.id, observations=info.observations)] if also_decides(record, following) else [info]
        )
