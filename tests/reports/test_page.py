"""The page in a real browser. Every test also holds that there is no console error, and that no request leaves it."""

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmark_core import report

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LINES = ".mark-line path"


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    path, trouble = tmp_path / "report.html", []
    page = browser.new_page(offline=True)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
    for event in "pageerror", "dialog":
        page.on(event, lambda happening: trouble.append(happening))

    def open_report(results, width=1200):
        report(results=results, output=path)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return settled(page)

    yield open_report
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def three(database):
    rng = np.random.default_rng(0)
    levels = {"a": 0.2, "b": 0.9, "c": 0.5}
    return database(
        {(name, e): rng.normal(level, 0.02, 5) for name, level in levels.items() for e in "ef"}, threshold=0.4
    )


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def strokes(chart):
    return chart.locator(LINES).evaluate_all("paths => paths.map(path => path.getAttribute('stroke'))")


def test_the_answer_comes_first_and_every_chart_is_drawn_in_the_same_colours(visit, three):
    page = visit(three)
    expect(page.locator("main > :first-child p").first).to_contain_text("b has the highest IQM score")
    expect(page.locator(".ranking tbody th")).to_have_text(["b vector", "c vector", "a vector"])
    expect(page.locator(".chart svg.marks")).to_have_count(2 + 6)
    legend = page.locator("#legend path").evaluate_all("paths => paths.map(path => path.getAttribute('stroke'))")
    assert len(set(legend)) == 3
    for chart in *page.locator(".curve").all(), page.locator(".overall").nth(4):
        assert strokes(chart) == legend
    ticks = page.locator(".overall").first.locator(".mark-rect path[aria-roledescription=tick]")
    assert [tick.get_attribute("fill") for tick in ticks.all()] == [legend[1], legend[2], legend[0]]


def test_the_controls_change_the_charts(visit, three):
    page = visit(three)
    chart = page.locator(".curve").first
    expect(chart.locator(".mark-area path")).to_have_count(3)
    page.get_by_label("95% bands").uncheck()
    expect(chart.locator(".mark-area path")).to_have_count(0)
    page.get_by_label("Single seeds").check()
    expect(chart.locator(LINES)).to_have_count(3 + 15)
    for label, title in ("Training", "Training return"), ("Win rate", "Training win rate"), ("Seconds", "time (s)"):
        page.get_by_role("radio", name=label).check()
        expect(chart).to_contain_text(title)
    page.locator("#legend button").first.click()
    expect(chart.locator(LINES)).to_have_count(2 + 10)
    page.locator("#legend button").nth(1).hover()
    expect(chart.locator(f"{LINES}[opacity='1']")).to_have_count(1)
    page.select_option("#scope", index=2)
    assert [matrix.is_visible() for matrix in page.locator(".pairs").all()] == [False, False, True]
    expect(page.locator(".pairs:visible tbody tr").first.locator("b")).to_have_text(["better", "better"])


def test_labels_stay_text_in_the_page_and_its_tooltips(visit, hostile, hostile_labels):
    page = visit(hostile)
    assert page.title().startswith("../</title>&_%")
    expect(page.locator("#legend button")).to_have_text(hostile_labels)
    expect(page.locator("#failures table")).to_contain_text("</pre><script>alert(1)</script>")
    points = page.locator(".curve").nth(1).locator(".mark-symbol path")
    points.nth(5 * hostile_labels.index("<img src=x onerror=alert(1)>") + 4).hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator("#vg-tooltip-element")).to_contain_text("5.2")
    assert page.locator("img").count() == 0


def test_twenty_algorithms_fit_a_phone_and_each_has_its_own_line(visit, database):
    cells = {(f"q-learning[learning_rate=0.{place}]", "e"): np.add([0, 0.1, 0.3], place) for place in range(20)}
    page = visit(database(cells), width=375)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    looks = "paths => paths.map(path => path.getAttribute('stroke') + path.getAttribute('stroke-dasharray'))"
    assert len(set(page.locator(f".curve {LINES}").evaluate_all(looks))) == 20


def test_failed_and_pending_runs_leave_a_page_that_says_so(visit, database):
    failed = {"status": "failed", "curve": [0, 1, float("nan")]}
    page = visit(database({("a", "e"): [failed, 2], ("a", "f"): ["pending"] * 2}))
    expect(page.locator("#answer")).to_contain_text("Not ranked: 1 of 2 runs failed")
    expect(page.locator(".curve").first.locator(LINES)).to_have_count(1 + 2)
    expect(page.locator(".curve").nth(1)).to_contain_text("Nothing of this kind")
