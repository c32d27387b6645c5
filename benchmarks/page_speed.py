"""How soon the report's page answers, with 20 algorithms × 12 environments × 10 seeds, for docs/page.md.

Usage: python benchmarks/page_speed.py

It needs Chromium. Each time runs from the input event to the end of the first frame that shows its whole effect.
"""

import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
from pages import ROOT, Row, record
from playwright.sync_api import Page, sync_playwright

from benchmark_core import report
from benchmark_core.store.database import create_schema

# Times the next event of a type. A frame has been painted when a task that its animation callback posted runs.
STOPWATCH = """([type, waiting]) => {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const isSeen = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return waiting === "all" || (bottom > 0 && top < innerHeight);
  };
  window.lap = new Promise((done) => addEventListener(type, async ({ timeStamp }) => {
    do await new Promise((resume) => setTimeout(resume));
    while ([...document.querySelectorAll(".panel[aria-busy=true]")].some(isSeen));
    await frame();
    done(performance.now() - timeStamp);
  }, { once: true, capture: true }));
}"""


def make_page(folder: Path) -> Path:
    with duckdb.connect(folder / "large.duckdb") as connection:
        create_schema(connection)
        for name, size in {"algorithms": 20, "environments": 12, "episodes": 100}.items():
            connection.execute(f"SET VARIABLE {name} = {size}")
        for script in "report_scale.sql", "page_speed.sql":
            connection.execute(Path(__file__).with_name(script).read_text(encoding="utf-8"))
    report(results=folder / "large.duckdb", output=folder / "large.html")
    return folder / "large.html"


def wait_until_drawn(page: Page) -> None:
    page.wait_for_function("() => document.body.ariaBusy === 'false'", polling=100, timeout=0)


def timed(page: Page, event: str, waiting: str, act: Callable[..., None], *place: float) -> float:
    wait_until_drawn(page)
    page.evaluate(STOPWATCH, [event, waiting])
    act(*place)
    return page.evaluate("lap")


def middles(page: Page, selector: str) -> list[tuple[float, float]]:
    boxes = [found.bounding_box() for found in page.locator(selector).all()]
    return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]


def measure(page: Page, file: Path) -> Iterator[Row]:
    page.goto(f"{file.as_uri()}#curves")
    wait_until_drawn(page)
    names, (x, y) = middles(page, "#legend label"), middles(page, "#curves .chart")[0]
    sweep = [(x + shift, y) for shift in range(-100, 100, 10)]
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_seconds() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    actions = {
        "Pointing at a name": ("pointermove", "seen", page.mouse.move, names, 100),
        "Pointing at a chart": ("pointermove", "seen", page.mouse.move, sweep, 100),
        "Hiding or showing: the charts on screen": ("pointerdown", "seen", page.mouse.click, names[::2], 500),
        "Hiding or showing: all 30 charts": ("pointerdown", "all", page.mouse.click, names[1::4], None),
    }
    for action, (event, waiting, act, places, target) in actions.items():
        before = cpu_seconds()
        laps = [
            timed(page, event, waiting, act, *place) for place in places for _ in range(1 + (event == "pointerdown"))
        ]
        wait_until_drawn(page)
        yield {
            "Action": action,
            "Tries": str(len(laps)),
            "Median, ms": f"{statistics.median(laps):.0f}",
            "Slowest, ms": f"{max(laps):.0f}",
            "Mean CPU time, ms": f"{1000 * (cpu_seconds() - before) / len(laps):.0f}",
            "Target, ms": str(target or ""),
        }


if __name__ == "__main__":
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = make_page(Path(folder))
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800})
        record("page", measure(page, file), page=ROOT / "docs" / "page.md")
