import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_core.suite.overrides import derive_name
from benchmark_reports.presentation.labels import shortened

RUN = "ablation-of-the-replay-buffer-with-{}-and-a-frozen-encoder-on-pixels"


@pytest.mark.parametrize(
    ("labels", "short", "key"),
    [
        (["ppo", "q[rate=0.1]", "q[rate=0.5]"], ["ppo", "q[rate=0.1]", "q[rate=0.5]"], ""),
        (["q[gamma=0.9,rate=1]", "q[gamma=0.9,rate=2]"], ["q[rate=1]", "q[rate=2]"], ""),
        (['q[rate={"start":1e-05,"end":0}]', 'q[rate={"end":0,"start":2}]'], ["q[rate=1e-05→0]", "q[rate=2→0]"], ""),
        (["q[hidden=[64,64],n=1]", "q[hidden=[8],n=1]"], ["q[hidden=[64,64]]", "q[hidden=[8]]"], ""),
        (
            [f"dqn[learning_rate={n},exploration_fraction={n}]" for n in (1, 2)],
            ["dqn[lr=1, ef=1]", "dqn[lr=2, ef=2]"],
            "lr: learning_rate; ef: exploration_fraction",
        ),
        (
            [f"q[learning_rate={n},loss_ratio={n},batch_size={n}]" for n in (1, 2)],
            [f"q[learning_rate={n}, loss_ratio={n}, bs={n}]" for n in (1, 2)],
            "bs: batch_size",
        ),
        ([f"s[steps=9]/q[gamma=0.9,n={n}]" for n in (1, 2)], ["s[steps=9]/q[n=1]", "s[steps=9]/q[n=2]"], ""),
        ([RUN.format("noise"), RUN.format("dropout")], ["ablation…with-noise…", "ablation…with-dropout…"], ""),
        (["q[n=1]", "q[m=0,n=1]", "q[m=0,n=2]"], ["q[n=1]", "q[m=0, n=1]", "q[m=0, n=2]"], ""),
        (['q[a={"b":1}]', "q[a={b:1}]"], ['q[a={"b":1}]', "q[a={b:1}]"], ""),
    ],
)
def test_labels_are_shortened_to_what_differs(labels, short, key):
    found = shortened(labels)
    assert (list(found.short.values()), found.key) == (short, key)


TEXT = st.text('ab_=,[]"/…\n', min_size=1, max_size=6)
NAMES = st.sampled_from(["learning_rate", "loss_ratio", "lr", "exploration_fraction", "gamma"])
VALUES = st.integers(0, 2) | TEXT | st.fixed_dictionaries({"start": st.integers(0, 2), "end": st.integers(0, 1)})
LABELS = st.builds(derive_name, TEXT | TEXT.map(RUN.format) | st.just("q"), st.dictionaries(NAMES, VALUES))


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(LABELS, unique=True, max_size=8))
def test_no_two_labels_get_the_same_short_form(labels):
    short = shortened(labels).short
    assert list(short) == labels
    assert all(short.values())
    assert len(set(short.values())) == len(labels)
