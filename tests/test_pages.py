"""A benchmark rewrites its own rows of a page, and nothing else."""

import pytest

from benchmarks.pages import record, recorded

PAGE = """# Speed

<!-- results: learners -->
| Work | Seeds | Steps/s |
|---|---|---|
| DQN | 10 | 900 |
| DQN | 1 | 100 |
| PPO \\| A2C | 1 |  |
<!-- end -->

<!-- results: report -->
<!-- end -->
"""


@pytest.fixture
def page(tmp_path):
    (tmp_path / "speed.md").write_text(PAGE, encoding="utf-8")
    return tmp_path / "speed.md"


def test_measuring_one_row_changes_only_that_row(page):
    record("learners", [{"Work": "DQN", "Seeds": "1", "Steps/s": "250"}], keys=2, page=page)
    assert page.read_text(encoding="utf-8") == PAGE.replace("100", "250")


def test_a_new_row_goes_last_and_may_bring_a_column(page):
    before, row = recorded("learners", page), {"Work": "SAC", "Seeds": "1", "Steps/s": "5", "Peer": "4"}
    record("learners", [row], keys=2, page=page)
    assert recorded("learners", page) == [*(old | {"Peer": ""} for old in before), row]


@pytest.mark.parametrize("name", ["learners", "report"])
def test_without_keys_the_whole_table_is_replaced(page, name):
    record(name, [{"Seconds": "4.7"}], page=page)
    assert recorded(name, page) == [{"Seconds": "4.7"}]


def test_a_measurement_that_fails_leaves_the_page_alone(page):
    with pytest.raises(ZeroDivisionError):
        record("learners", ({"Seconds": str(1 / steps)} for steps in (1, 0)), page=page)
    assert page.read_text(encoding="utf-8") == PAGE


def test_a_missing_block_is_refused_with_the_cure(page):
    with pytest.raises(LookupError, match="add the lines <!-- results: harness -->"):
        record("harness", [{"Seconds": "1"}], page=page)
