"""Suites as people really type and save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core.suite.yaml import read_yaml

pytestmark = pytest.mark.usefixtures("here")

CLEAN = """\
name: demo
seeds: 3
steps: 60000
device: cpu
evaluation: {deterministic: true}
environments:
  grade é espaço: {use: basic}
algorithms:
  random: {}
  q-learning:
    params:
      learning_rate: 0.0001
"""


def plan_of(lab, content):
    (file := lab.folder / "pasta com espaço é" / "suite.yaml").parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    plan = stepmark.validate(file)
    return plan.suite, plan.seeds, plan.device, plan.pairs


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        f"# a title\n\n---\n{CLEAN}\n\n",
        *(
            CLEAN.replace("60000", s)
            for s in ("60_000", "60 000", "60\u202f000", "60,000", "6e4", "6.0e4", "60K", "'60000'")
        ),
        *(CLEAN.replace("0.0001", rate) for rate in ("1e-4", "1.0E-4", '"1e-4"', ".0001", "{start: 1e-4, end: 1e-4}")),
        *(CLEAN.replace("seeds: 3", f"seeds: {seeds}") for seeds in ("'3'", "[0,1,2]", "[0, '1', 2.0]")),
        *(CLEAN.replace("true", word) for word in ("yes", "On", "TRUE", "'true'")),
        *(
            CLEAN.replace("random: {}", entry)
            for entry in ("random:", "random: ~", "random: None", "random: {params: }")
        ),
        CLEAN.replace("cpu", "CPU"),
        CLEAN.replace("learning_rate: 0.0001", "<<: [*a, *b]").replace(
            "name:", "x-a: &a {learning_rate: 1e-4}\nx-b: &b {learning_rate: 1}\nname:"
        ),
    ],
    ids=lambda _: "",
)
def test_a_suite_as_people_save_it_gives_the_clean_plan(lab, content):
    assert plan_of(lab, content) == plan_of(lab, CLEAN)


def test_no_reaches_an_environment_as_false_not_as_text(lab):
    suite = (
        "steps: 9\nalgorithms: random\nenvironments:\n"
        "  no: {use: gymnasium, params: {id: FrozenLake-v1, is_slippery: no}}"
    )
    (pair,) = stepmark.validate(lab.suite(suite)).pairs
    assert (pair.environment, pair.settings.environment_params["is_slippery"]) == ("no", False)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("seeds: 3", "seeds: 3\nseeds: 4", ":3: seeds: duplicate key, first given on line 2"),
        ("seeds: 3", "<<: {name: x}\nseeds: 3\nseeds: 4", ":4: seeds: duplicate key, first given on line 3"),
        ("seeds: 3", "seeds: [60,000]", ":2: seeds: 60,000 is ambiguous"),
        ("seeds: 3", "seeds: 1,2,3", ":2: seeds: expected a count or a list; for these seeds write [1,2,3]"),
        ("seeds: 3", "seeds: [1, 1]", ":2: seeds: 1 is listed twice"),
        ("seeds: 3", "seeds: yes", ":2: seeds: expected a whole number, not true or false"),
        ("{use: basic}", "{use: basic, steps: 60,000}", ":7: environments.grade é espaço: 60,000 is ambiguous"),
        ("{use: basic}", "{use: basic, threshold: 0,5}", ":7: environments.grade é espaço: 0,5 is ambiguous"),
        ("0.0001", "0,5", ":12: algorithms.q-learning.params.learning_rate: 0,5 has a comma"),
        ("random: {}", "x: {use: q-learning, sweep: {gamma: [0,1, 0,5]}}", "0,1 is ambiguous"),
        ("60000", "60.000", ":3: steps: 60.000 is ambiguous"),
        ("60000", "0.5", ":3: steps: expected a whole number"),
        ("  random", "\trandom", ":9: not valid YAML: found character '\\t' that cannot start any token; indent with"),
        ("name: demo", "name:\xa0demo", "line 1 has a space that is not an ordinary one"),
        ("name: demo", "```yaml\nname: demo", "remove Markdown's backticks"),
        ("{use: basic}", "{use: basic", "not valid YAML"),
        ("demo", "!!python/object/apply:os.getcwd []", ":1: name: tags such as"),
        ("demo", "*missing", ":1: not valid YAML: found undefined alias"),
    ],
)
def test_an_ambiguous_or_broken_file_names_its_line_and_cause(lab, old, new, problem):
    assert problem in lab.problems(CLEAN.replace(old, new))[0]


@pytest.mark.parametrize("text", ["", "# only a comment\n"])
def test_an_empty_file_says_what_a_suite_needs(lab, text):
    assert lab.problems(text)[0].startswith("suite.yaml:1: the file is empty; a suite needs at least")


def test_another_encoding_asks_for_utf8(lab):
    with pytest.raises(stepmark.InputError, match="save it as UTF-8"):
        plan_of(lab, CLEAN.encode("cp1252"))


def laughs(template):
    return "x-0: &a0 {k: 1}\n" + "".join(
        f"x-{i + 1}: &a{i + 1} {template % ', '.join([f'*a{i}'] * 9)}\n" for i in range(9)
    )


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 300_000, "limit of 128 KiB"),
        ("a: " + "[" * 40 + "]" * 40, "limit of 32 levels"),
        ("a: " + "[" * 100_000, "limit of 32 levels"),
        ("a: &a [*a]", "limit of 32 levels"),
        ("a: &a {<<: *a}", "limit of 32 levels"),
        (laughs("[%s]"), "limit of 100,000 values"),
        (laughs("{<<: [%s]}"), "limit of 100,000 values"),
        (CLEAN.replace("seeds: 3", "seeds: 1e9"), "limit of 100,000"),
        (CLEAN + "    sweep: {" + ", ".join(f"p{i}: [1, 2, 3]" for i in range(30)) + "}", "limit of 100,000"),
        (CLEAN.replace("deterministic: true", "every: 1"), "limit of 10,000"),
    ],
    ids=lambda value: value[-20:],
)
def test_past_a_limit_the_suite_is_refused_naming_it(lab, text, limit):
    assert limit in lab.problems(text)[0]


@given(st.text(st.sampled_from("ab1-:,[]{}&*<!'\"|>?#%. \n"), max_size=40))
def test_any_text_is_read_or_refused_without_a_crash(text):
    try:
        document = read_yaml(text.encode(), "s.yaml")
        problems = document.problems
    except stepmark.InputError as error:
        problems = error.problems
    assert all(problem.startswith("s.yaml") for problem in problems)


def test_exponents_are_numbers():
    assert read_yaml(b"{learning_rate: 1e-4, steps: 1.0e5}", "s.yaml").data == {
        "learning_rate": 0.0001,
        "steps": 100_000,
    }
