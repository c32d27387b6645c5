"""The page in a real browser. Every test also holds that there is no console error, and that no request leaves it."""

import csv
import io
import re
import subprocess
from collections import Counter
from dataclasses import replace
from itertools import product
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmark_core import Source, import_scores, report
from benchmark_core.suite.overrides import derive_name
from benchmark_reports.formats import html
from benchmark_reports.presentation import page_tables
from benchmark_reports.presentation.looks import Looks

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
LINES = ".mark-line path"
CURVES = "#curves .chart"
SWEEP = [
    {"learning_rate": {"start": rate, "end": 0}, "entropy_coefficient": entropy, "gamma": gamma}
    for rate, entropy, gamma in product((0.0001, 0.0003, 0.001, 0.003, 0.01), (0.001, 0.005), (0.995, 0.999))
]
VARIANTS = [derive_name("ppo", params) for params in SWEEP]


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    def write(found):
        path = tmp_path_factory.mktemp("page") / "report.html"
        path.write_text(html.render(found), encoding="utf-8")
        return path

    return write


@pytest.fixture
def visit(browser):
    pages, trouble = [], []

    def open_page(path, fragment="", **options):
        page = browser.new_page(offline=True, **{"viewport": {"width": 1280, "height": 800}} | options)
        pages.append(page)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url))
        for event in "pageerror", "dialog":
            page.on(event, lambda happening: trouble.append(happening))
        page.goto(path.as_uri() + fragment)
        return settled(page) if options.get("java_script_enabled", True) else page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def three(database, written):
    """At step 1,000 on e, the means are 0.2, 0.9 and 0.5. Every curve rises in a line from 0."""
    levels, noise = {"a": 0.2, "b": 0.9, "c": 0.5}, np.linspace(-0.02, 0.02, 5)
    cells = {(name, e): noise + level * size for name, level in levels.items() for e, size in (("e", 1), ("f", 2))}
    return written(report(results=database(cells, threshold=0.4)))


@pytest.fixture(scope="module")
def large(database, written):
    """Twenty variants on twelve environments. On the environment k, variant k is the highest."""
    cells = {
        (label, f"game-{game}"): [
            {"final_return": 411_734 - 997 * ((place - game) % 20) + 300 * seed, "params": SWEEP[place]}
            for seed in (-1, 1)
        ]
        for game in range(12)
        for place, label in enumerate(VARIANTS)
    }
    return written(report(results=database(cells, every=500, episodes=[])))


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def each(elements, attribute):
    return elements.evaluate_all("(all, name) => all.map(one => one.getAttribute(name))", attribute)


def drawn(page):
    """The algorithms in the first chart."""
    return sorted(each(settled(page).locator(CURVES).first.locator(LINES), "aria-label"))


def unfaded(page):
    script = "all => all.filter(one => getComputedStyle(one).strokeOpacity === '1').map(one => one.ariaLabel)"
    return sorted(page.locator(CURVES).first.locator(LINES).evaluate_all(script))


def cells(table):
    return table.locator("tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent.trim()))")


def readout(page):
    return page.locator("#readout b").inner_text(), [row[:2] for row in cells(page.locator("#readout"))]


def vertex(page, algorithm, index):
    """Where a point of a line in the first chart is on the screen."""
    line = page.locator(CURVES).first.locator(f'{LINES}[aria-label="{algorithm}"]')
    page.locator(CURVES).first.scroll_into_view_if_needed()
    point = re.split("[ML]", line.get_attribute("d"))[1:][index].split(",")
    script = "(line, [x, y]) => new DOMPoint(x, y).matrixTransform(line.getScreenCTM()).toJSON()"
    return tuple(map(line.evaluate(script, point).get, "xy"))


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value


def test_the_answer_comes_first_and_every_chart_is_drawn_in_the_same_colours(visit, three):
    page = visit(three)
    expect(page.locator("main > :first-child p").first).to_contain_text("b has the highest IQM score")
    expect(page.locator(".ranking tbody th")).to_have_text(["b vector", "c vector", "a vector"])
    expect(page.locator("#curves figcaption").first).to_contain_text("Winner: b")
    expect(page.locator(".chart svg.marks")).to_have_count(2 + 6)
    legend = each(page.locator("#legend path"), "stroke")
    assert len(set(legend)) == 3
    for chart in *page.locator(CURVES).all(), page.locator("#aggregates .chart").nth(4):
        assert each(chart.locator(LINES), "stroke") == legend
    ticks = page.locator("#aggregates .chart").first.locator("[aria-roledescription=tick]")
    assert each(ticks, "fill") == [legend[1], legend[2], legend[0]]
    assert cells(page.locator("#pairs table"))[1][1].startswith("better+0.4")


def test_the_controls_change_the_charts_and_the_url_brings_them_back(visit, three):
    page = visit(three)
    chart = page.locator(CURVES).first
    expect(chart.locator(".mark-area path")).to_have_count(3)
    page.get_by_label("95% bands").uncheck()
    page.get_by_label("Single seeds").check()
    page.get_by_label("Curve", exact=True).select_option(label="Training win rate")
    page.get_by_label("Axis", exact=True).select_option("seconds")
    page.get_by_role("checkbox", name="a", exact=True).uncheck()
    page.get_by_role("link", name="Tables").click()
    expect(page).to_have_url(re.compile("#bands=off&seeds=on&curve=training_win_rate&axis=seconds&hide=a$"))
    for arrive in (lambda: None), page.reload:
        arrive()
        assert drawn(page) == ["b"] * 6 + ["c"] * 6
        expect(chart.locator(".mark-area path")).to_have_count(0)
        expect(chart).to_contain_text(re.compile(r"time \(s\).*Training win rate"))
        expect(page.get_by_label("Axis", exact=True)).to_have_value("seconds")
    page.evaluate("location.hash = '#curve=gone&only=c&only=gone'")
    expect(chart).to_contain_text("Evaluation return")
    assert drawn(page) == ["c"]


def test_pointing_gives_every_algorithms_own_value_at_that_step(visit, database, written):
    runs = {"a": (10_000.3, 250), "b": (10_000.1, 250), "c": (9_000, 500)}
    cells = {(name, "e"): [{"final_return": final, "every": every}] for name, (final, every) in runs.items()}
    page = visit(written(report(results=database(cells))))
    for name in "ab":
        page.mouse.move(*vertex(page, name, 4))
        assert readout(page) == ("Steps: 1,000", [["a", "10,000.3"], ["b", "10,000.1"], ["c", "9,000.00"]])
    page.mouse.move(*vertex(page, "a", 3))
    assert readout(page) == ("Steps: 750", [["a", "7,500.2"], ["b", "7,500.1"], ["c", "4,500.0"]])
    expect(page.locator("#readout tr").last).to_contain_text("at 500")
    page.mouse.move(5, 5)
    expect(page.locator("#readout")).to_be_hidden()


def test_a_finger_reads_a_chart_and_picks_algorithms(visit, three):
    page = visit(three, **PHONE)
    page.touchscreen.tap(*vertex(page, "a", 2))
    assert readout(page) == ("Steps: 500", [["b", "0.4500"], ["c", "0.2500"], ["a", "0.1000"]])
    expect(page.locator("#readout")).to_be_in_viewport(ratio=1)
    page.get_by_role("checkbox", name="b", exact=True).tap()
    expect(page.locator("#readout")).to_be_hidden()
    page.get_by_role("checkbox", name="b", exact=True).tap()
    assert drawn(page) == unfaded(page) == ["a", "b", "c"]
    names = page.locator("#aggregates .chart").first.locator(".role-mark text").all()
    assert [name.text_content() for name in sorted(names, key=lambda name: name.bounding_box()["y"])] == ["b", "c", "a"]
    page.get_by_role("button", name="Only c").tap()
    assert drawn(page) == ["c"]
    expect(page.locator(CURVES).first.locator(".role-mark line")).to_have_count(1)  # the threshold


def test_the_keyboard_reads_a_chart_and_picks_algorithms(visit, three):
    page = visit(three)
    page.get_by_role("button", name="All", exact=True).focus()
    page.keyboard.press("Tab")
    assert unfaded(page) == ["a"]
    page.keyboard.press("Space")
    assert drawn(page) == ["b", "c"]
    page.locator("#curves .panel button").nth(1).focus()
    for key, step, b, c in (
        ("Tab", "1,000", "0.9000", "0.5000"),
        ("ArrowLeft", "750", "0.6750", "0.3750"),
        ("Home", "0", "0", "0"),
    ):
        page.keyboard.press(key)
        assert readout(page) == (f"Steps: {step}", [["b", b], ["c", c]])
    page.keyboard.press("Escape")
    expect(page.locator("#readout")).to_be_hidden()


def test_the_view_is_saved_with_its_legend_and_on_white_even_in_dark_mode(visit, three):
    page = visit(three, "#hide=a&curve=training_return", color_scheme="dark")
    file = saved(page, page.locator("#curves .controls").get_by_text("SVG"))
    assert file.suggested_filename == "demo-training_return.svg"
    figure = ElementTree.parse(file.path())
    [legend] = [group for group in figure.iter() if group.get("aria-roledescription") == "legend"]
    assert list(legend.itertext()) == ["b", "c"]
    assert {"e", "f", "Training return"} <= set(figure.getroot().itertext())
    assert [line.get("aria-label") for line in figure.iter() if line.get("aria-roledescription") == "line mark"] == [
        *"bcbc"
    ]
    file = saved(page, page.locator("#curves .panel").last.get_by_text("PNG"))
    assert file.suggested_filename == "demo-training_return-f.png"
    with Image.open(file.path()) as image:
        colours = {colour for _, colour in image.convert("RGB").getcolors(100_000)}
        assert image.convert("RGBA").getpixel((0, 0)) == (255, 255, 255, 255)
    assert colours & {(0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)} == {(0xD5, 0x5E, 0x00)}


def test_any_table_is_copied_as_latex_or_csv(visit, three):
    page = visit(three, permissions=["clipboard-read", "clipboard-write"])
    assert page.locator("figure:has(table)").count() == page.locator("figure:has(table):has([data-table])").count() > 12
    table = page.locator("figure", has_text="On f: final policy")

    def copied(kind):
        page.evaluate("document.querySelector('[data-done]')?.removeAttribute('data-done')")
        table.get_by_role("button", name=kind).click()
        expect(table.locator(".tools")).to_have_attribute("data-done", "Copied")
        return page.evaluate("navigator.clipboard.readText()")

    rows = csv.DictReader(io.StringIO(copied("CSV")))
    assert {row["Algorithm"]: float(row["Final return"]) for row in rows} == pytest.approx({"b": 1.8, "c": 1, "a": 0.4})
    assert re.search(r"(?s)\\begin\{table.*On f: final policy.*1\.800.*\\end\{table", copied("LaTeX"))
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    assert "Final return" in saved(page, table.get_by_role("button", name="CSV")).path().read_text(encoding="utf-8")


def test_in_dark_mode_text_and_every_line_stand_out_from_the_page(visit, database, written):
    page = visit(written(report(results=database({(name, "e"): [1] for name in "abcdefg"}))), color_scheme="dark")

    def luminances(selector, trait):
        found = page.locator(selector).evaluate_all(f"all => all.map(one => getComputedStyle(one).{trait})")
        shares = np.array([re.findall(r"\d+", colour)[:3] for colour in found], float) / 255
        return ((shares + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    [paper] = luminances("body", "backgroundColor")
    assert paper < 0.07
    assert min(luminances("h1, p, td, th, a", "color").min(), luminances(".chart text", "fill").min()) / paper > 4.5
    assert luminances(f"{LINES}, .swatch path", "stroke").min() / paper > 3
    page.emulate_media(media="print")
    assert luminances("body", "backgroundColor") == pytest.approx([1.05])


def test_without_javascript_every_table_stands_under_its_own_name(visit, three):
    page = visit(three, java_script_enabled=False)
    expect(page.locator("noscript p")).to_be_visible()
    expect(page.locator(":is(button, select, input):visible")).to_have_count(0)
    for environment, difference in ("e", "+0.400"), ("f", "+0.800"):
        matrix = page.locator("figure", has_text=f"On {environment}: verdicts")
        expect(matrix).to_be_visible()
        expect(matrix.locator("td.better").first).to_contain_text(difference)


def test_a_large_page_fits_the_screen_and_tells_its_variants_apart(visit, large):
    page = visit(large)
    assert min(map(len, VARIANTS)) >= 79
    assert page.evaluate("document.documentElement.scrollWidth") == 1280
    expect(page.locator(".ranking")).to_be_in_viewport(ratio=1)
    names = page.locator("#legend label").all_inner_texts()
    assert (len(set(names)), names[0]) == (20, "ppo[lr=0.0001→0, ec=0.001, gamma=0.995]")
    assert each(page.locator("#legend abbr"), "title") == VARIANTS
    assert cells(page.locator("#labels"))[1:] == list(map(list, zip(names, VARIANTS, strict=True)))
    assert set(page.locator("#aggregates .chart").first.locator(".role-mark text").all_text_contents()) == set(names)
    winners = cells(page.locator("figure", has_text="Each environment's winner"))[1:]
    assert [row[:2] for row in winners] == [[f"game-{game}", names[game]] for game in range(12)]
    assert all(row[3] == "inconclusive with 19" for row in winners)
    lines = page.locator(CURVES).first.locator(LINES)
    assert len(set(zip(each(lines, "stroke"), each(lines, "stroke-dasharray"), strict=True))) == 20

    page.locator(CURVES).nth(8).scroll_into_view_if_needed()
    expect(page.locator("#legend li").last).to_be_in_viewport()
    legend, chart = page.locator("#legend").bounding_box(), page.locator(CURVES).nth(8).bounding_box()
    assert legend["x"] + legend["width"] <= chart["x"]
    page.locator("#legend label").nth(13).hover()
    assert unfaded(page) == [VARIANTS[13]]

    page.get_by_label("Parameter", exact=True).select_option("swept_learning_rate")
    expect(page.locator("#parameters .series span")).to_have_count(4)
    page.locator("#parameters .chart").first.press("Home")
    assert readout(page)[0] == "learning_rate: 0.0001→0"
    assert readout(page)[1][:2] == [
        ["ppo[ec=0.001, gamma=0.995]", "411,734"],
        ["ppo[ec=0.001, gamma=0.999]", "410,737"],
    ]

    page.get_by_label("Find algorithms").fill("LR=0.003 gamma=0.999")
    page.get_by_role("button", name="Only these").click()
    assert drawn(page) == [VARIANTS[13], VARIANTS[15]]
    expect(page.locator(CURVES).last.locator(".mark-area path")).to_have_count(2)
    assert parse_qs(urlsplit(page.url).fragment)["only"] == [VARIANTS[13], VARIANTS[15]]
    page.get_by_role("button", name="All", exact=True).click()
    assert len(drawn(page)) == 20

    page.set_viewport_size(PHONE["viewport"])
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_printing_a_large_page_cuts_no_digit_and_omits_no_table(visit, large, program, tmp_path):
    page = visit(large, java_script_enabled=False)
    titles = page.locator("figure:has(table) h3").all_text_contents()
    numbers = re.findall(r"\b\d{3},\d{3}\b", " ".join(page.locator("main td").all_text_contents()))
    page.pdf(path=tmp_path / "page.pdf", format="A4", margin=dict.fromkeys(("left", "right"), "1cm"))
    text = subprocess.check_output([program("pdftotext"), "-raw", tmp_path / "page.pdf", "-"], encoding="utf-8")
    assert len(titles) > 40
    assert [title for title in titles if title.replace(" ", "") not in "".join(text.split())] == []
    assert numbers.count("411,734") >= 36
    assert not Counter(numbers) - Counter(re.findall(r"\b\d{3},\d{3}\b", text))
    boxes = subprocess.check_output(["pdftotext", "-bbox", "-l", "1", tmp_path / "page.pdf", "-"], encoding="utf-8")
    top, bottom = map(float, re.search(r'yMin="(.+?)".*yMax="(.+?)">demo<', boxes).groups())
    assert bottom - top > 0.75 * 28, "the title has shrunk, as it does when something is wider than the paper"


def test_printing_shows_the_charts_with_a_legend_of_what_is_drawn(visit, three):
    page = visit(three, "#hide=a")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})
    expect(page.locator("#legend li:visible")).to_have_text([re.compile("^b"), re.compile("^c")])
    expect(page.locator(".chart svg:visible")).to_have_count(8)
    expect(page.locator("button:visible")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 718


def test_each_algorithm_has_its_own_provenance_and_settings_and_overrides_show(visit, database, written):
    def run(commit, torch, device, rate):
        facts = {"git_commit": commit, "packages": {"torch": torch}}
        return [{"final_return": 1, "provenance": facts, "device": device, "params": {"rate": rate, "clip": None}}]

    cells_ = {("a", place): run("abc", "2.8", "cpu", 0.1) for place in "ef"}
    cells_ |= {("b", "e"): run("def", "2.9", "cuda:0", 0.1), ("b", "f"): run("def", "2.9", "cuda:0", 0)}
    found = replace(report(results=database(cells_)), sources=(Source("demo", "steps: 9", ("steps=1000",)),))
    page = visit(written(found), java_script_enabled=False)
    assert cells(page.locator(".provenance")) == [
        ["Algorithm", "Commit", "Device", "Versions"],
        ["a", "abc", "cpu", "torch 2.8"],
        ["b", "def", "cuda:0", "torch 2.9"],
    ]
    differing, shared, *_ = map(cells, page.locator("#settings details table").all())
    assert differing == [["Algorithm", "Environments", "rate"], ["a", "", "0.1"], ["b", "e", "0.1"], ["b", "f", "0"]]
    assert {"budget": "1,000", "clip": "null"}.items() <= dict(shared).items()
    assert page.locator(".source pre").all_text_contents() == ["--set steps=1000", "steps: 9"]


@pytest.mark.filterwarnings("ignore:.*budgets of f are unknown")
def test_imported_scores_are_marked_wherever_they_show(visit, written, tmp_path):
    for name, text in {"curve": "step,return\nc,e,0,0,1\nc,e,0,50,7", "final": "return\nf,e,0,4\nf,e,1,6"}.items():
        (tmp_path / f"{name}.csv").write_text(f"algorithm,environment,seed,{text}\n")
        import_scores(tmp_path / f"{name}.csv", name=name, results=tmp_path / "results")
    page = visit(written(report(["curve", "final"], tmp_path / "results")))
    for place in "#legend label", ".ranking tbody th":
        expect(page.locator(place)).to_have_text(["c (imported)", "f (imported)"])
    assert [row[:2] for row in cells(page.locator(".provenance"))[1:]] == [["c", "imported"], ["f", "imported"]]
    page.mouse.move(*vertex(page, "c", 0))
    assert readout(page) == ("Steps: 0", [["f (imported)", "5.000"], ["c (imported)", "1.000"]])
    expect(page.locator("#readout tr").first).to_contain_text("final")


def test_labels_stay_text_in_the_page_its_url_and_its_readout(visit, written, hostile, hostile_labels):
    page = visit(written(report(results=hostile)))
    assert page.title().startswith("../</title>&_%")
    expect(page.locator("#legend label")).to_have_text(hostile_labels)
    expect(page.locator("#failures table")).to_contain_text("</pre><script>alert(1)</script>")
    page.locator(CURVES).nth(1).press("End")
    assert readout(page)[1] == [[label, f"{place + 0.2:#.4g}"] for place, label in enumerate(hostile_labels)][::-1]
    page.locator("#legend label").last.hover()
    assert unfaded(page) == hostile_labels[-1:]
    page.locator("#legend li button").last.click()
    page.reload()
    assert drawn(page) == hostile_labels[-1:]
    figure = ElementTree.parse(saved(page, page.locator("#curves .controls").get_by_text("SVG")).path())
    assert hostile_labels[-1] in set(figure.getroot().itertext())
    assert page.locator("img").count() == 0


def test_failed_and_pending_runs_leave_a_page_that_says_so(visit, written, database):
    error = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nValueError: no such level\nsee the docs'
    failed = {"status": "failed", "curve": [0, 1, float("nan")], "error": error}
    page = visit(written(report(results=database({("a", "e"): [failed, 2], ("a", "f"): ["pending"] * 2}))))
    expect(page.locator("#answer")).to_contain_text("Not ranked: 1 of 2 runs failed")
    expect(page.locator(CURVES).first.locator(LINES)).to_have_count(1 + 2)
    expect(page.locator(CURVES).nth(1)).to_contain_text("Nothing of this kind")
    assert cells(page.locator("#failures"))[1][-1].startswith("ValueError: no such level")
    page = visit(written(report(results=database({("a", "e"): ["pending"]}))))
    expect(page.locator("#charts")).to_have_count(0)


@pytest.mark.parametrize(
    ("second", "baseline", "sentence"),
    [
        (5, None, "Winner: a"),
        (8.99, None, "Highest: a (better than 1, inconclusive with 1)"),
        (5, "c", "Highest: a (better than 1, untested against 1)"),
        (9, None, "Highest: a and b (tied, better than 1)"),
    ],
)
def test_a_winner_is_named_only_where_the_verdicts_show_one(database, second, baseline, sentence):
    scores = {(name, "e"): level + np.linspace(0, 1, 6) for name, level in {"a": 9, "b": second, "c": 0}.items()}
    found = report(results=database(scores, baseline=baseline))
    assert page_tables.lead(found, "e").sentence(Looks(found)) == sentence
