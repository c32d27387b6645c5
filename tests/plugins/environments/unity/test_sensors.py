"""Every way in which Unity sends a picture gives the same array, and one-hot vectors are recognised."""

import io
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmark_core import InputError
from benchmark_plugins.algorithms.common.shapes import Blueprint
from benchmark_plugins.algorithms.ppo import PpoParams
from benchmark_plugins.algorithms.states import NotTabular, numbering
from benchmark_plugins.environments.unity.academy import camera, vector
from benchmark_plugins.environments.unity.protocol import AgentInfo, Observation
from benchmark_plugins.environments.unity.sensors import Sensors

sides, seeds = st.integers(1, 7), st.integers(0, 99)


def read(*observations, graphics=True):
    infos = [AgentInfo(observations=[each]) for each in observations]
    sensors = Sensors(infos, graphics)
    return sensors.space, sensors.read(infos)


def pngs(planes):
    """As Unity packs any number of planes: three to an image, padded with zeros."""
    planes = np.pad(planes, [(0, 0), (0, 0), (0, -planes.shape[2] % 3)])
    data = b""
    for first in range(0, planes.shape[2], 3):
        Image.fromarray(planes[..., first : first + 3]).save(stream := io.BytesIO(), "PNG")
        data += stream.getvalue()
    return data


@given(sides, sides, sides, seeds, st.booleans(), st.booleans())
def test_a_picture_is_the_same_raw_or_png_and_in_either_layout(height, width, channels, seed, png, channels_first):
    pixels = np.random.default_rng(seed).integers(256, size=(height, width, channels), dtype=np.uint8)
    observation = camera(pixels, png=False, channels_first=channels_first)
    if png:
        observation.compression_type, observation.compressed_data = 1, pngs(pixels)
        observation.compressed_channel_mapping.extend([*range(channels), *[-1] * (-channels % 3)])
    space, batch = read(observation)
    assert batch[0] in space
    assert np.array_equal(batch[0], pixels)


@given(st.sampled_from([(5, 4, 3), (3, 5, 4), (5, 4, 6), (6, 5, 4)]), seeds)
def test_without_dimension_properties_the_pngs_size_tells_the_layout(shape, seed):
    pixels = np.random.default_rng(seed).integers(256, size=(5, 4, np.prod(shape) // 20), dtype=np.uint8)
    assert np.array_equal(
        read(Observation(shape=shape, compression_type=1, compressed_data=pngs(pixels)))[1][0], pixels
    )


@pytest.mark.parametrize(
    ("mapping", "channels"), [([], [20]), ([0, 0, 0, 1, 1, 1], [20, 50]), ([1, -1, 0, -1, -1, 2], [30, 10, 60])]
)
def test_a_mapping_drops_and_averages_planes(mapping, channels):
    planes = np.tile(np.uint8([10, 20, 30, 40, 50, 60]), (2, 2, 1))
    sent = Observation(shape=(2, 2, len(channels)), compression_type=1, compressed_data=pngs(planes))
    sent.compressed_channel_mapping.extend(mapping)
    assert read(sent)[1][0, 0, 0].tolist() == channels


@pytest.mark.parametrize(
    ("observation", "reason"),
    [
        (vector(np.full((2, 2, 3), 2.0)), "outside 0 to 1"),
        (vector([np.nan]), "NaN"),
        (Observation(shape=(9, 9, 3), compression_type=1, compressed_data=pngs(np.zeros((2, 2, 3), "u1"))), "declared"),
    ],
)
def test_what_cannot_be_read_is_refused(observation, reason):
    with pytest.raises(InputError, match=reason):
        read(observation)


@given(sides, sides, sides)
def test_learners_convolve_over_a_grids_rows_and_columns_however_many_channels_it_has(height, width, channels):
    space, _ = read(camera(np.zeros((height, width, channels), np.uint8), png=False, channels_first=True))
    (grid,) = Blueprint(PpoParams(), space).images
    assert (grid.shape, grid.channels_first) == ((height, width, channels), False)


def test_a_grid_sensor_needs_no_graphics():
    assert read(vector(np.ones((2, 2, 4)), "StackingSensor_size2_GridSensor"), graphics=False)[1].min() == 255


@given(st.integers(2, 8), st.integers(1, 7))
def test_one_hot_vectors_get_a_state_each(size, ones):
    rows = [np.isin(range(size), places) * 1.0 for places in combinations(range(size), min(ones, size - 1))]
    space, batch = read(*map(vector, rows))
    states, number = numbering(space, None, None)
    assert sorted(map(number, batch)) == list(range(states))
    with pytest.raises(NotTabular, match="began one-hot"):
        number(batch[0] / 2)


@pytest.mark.parametrize("rows", [[[0.5, 0.5]], [[0, 0]], [[1, 0, 0], [1, 1, 0]]])
def test_other_vectors_still_need_bins(rows):
    with pytest.raises(NotTabular, match="set the parameter bins"):
        numbering(read(*map(vector, rows))[0], None, None)
