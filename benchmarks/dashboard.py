"""What a user waits for: starting, filtering, dragging the gray range and recolouring a map, in a browser.

    python benchmarks/dashboard.py [DATA] [--xrays 298827] [--eyes 75000] [--points 100000]

The cohorts are generated, so a data folder that is given is not used.
"""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from generated import people, save_eyes, save_xrays
from PIL import Image
from playwright.sync_api import sync_playwright

from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.store import save_cohort
from cohortlens.transfer.embedding import Embedding
from cohortlens_app.catalogue import cache
from cohortlens_app.catalogue.index import find_analysis
from cohortlens_app.catalogue.study import Study
from cohortlens_app.figures.transfer.embedding import FeatureMap
from cohortlens_app.jobs.control import cancel
from cohortlens_app.jobs.state import active_jobs

COMMAND = Path(sys.executable).with_name("cohortlens")

# Milliseconds from a click until a card's figure has been drawn again.
REDRAW = """(entry, view) => new Promise((resolve) => {
    const text = () => document.querySelector(`#view-${view} footer`)?.textContent;
    const [before, start] = [text(), performance.now()];
    const traces = () => document.querySelector(`#view-${view} .scatterlayer`)?.innerHTML;
    const drawn = traces();
    const look = () => text() !== before && traces() && traces() !== drawn
        ? resolve(performance.now() - start) : requestAnimationFrame(look);
    entry.click();
    look();
})"""

# The same for the map, whose points are drawn by WebGL. Also gives the time at which the server answered.
RECOLOUR = """(entry) => new Promise((resolve) => {
    const legend = () => document.querySelector("#view-embedding-map .legend")?.textContent;
    const sentence = () => document.querySelector("#view-embedding-map .sentence").textContent;
    const [before, said, start] = [legend(), sentence(), performance.now()];
    let answered;
    const look = () => {
        if (sentence() !== said) answered ??= performance.now() - start;
        if (!legend() || legend() === before) return requestAnimationFrame(look);
        requestAnimationFrame(() => resolve([answered, performance.now() - start]));
    };
    entry.click();
    look();
})"""

# Milliseconds from each pointer move to the frame after it.
DRAG_STEPS = """() => {
    window.steps = [];
    addEventListener("pointermove", (event) => event.buttons && requestAnimationFrame(
        () => setTimeout(() => steps.push(performance.now() - event.timeStamp))), { capture: true });
}"""


def make_cohorts(folder, xrays, eyes):
    rng = np.random.default_rng(0)
    save_xrays("x-rays", xrays)
    save_eyes("eyes", eyes)
    for group in "ABCD":
        (folder / group).mkdir(parents=True)
        for index in range(3):
            Image.fromarray(rng.integers(256, size=(2048, 2048), dtype=np.uint8)).save(
                folder / group / f"{index}.png"
            )
    pd.DataFrame([(f"{g}/{n}.png", g) for g in "ABCD" for n in range(3)], columns=["image", "group"]).to_csv(
        folder / "groups.csv", index=False
    )
    import_cohort(folder, name="films", kind="xray")


def make_map(size):
    """A cohort whose map is in the cache already. `embedding.py` times the layout."""
    rng = np.random.default_rng(0)
    rows = save_cohort("points", "rop", people(size, rng)).rows
    points = rng.normal(size=(size, 2)) + 3 * rows["group"].cat.codes.to_numpy()[:, None]
    layout = Embedding(points.astype(np.float32), "UMAP", "simulated", pd.DataFrame(columns=["auroc"]))
    study = Study.from_query(find_analysis("embedding"), {"cohort": ["points"]})
    cache.remember(study.key, lambda: FeatureMap(layout, None, None))


@contextmanager
def serving():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen([COMMAND, "serve", "--no-demo", f"--port={port}"], stdout=subprocess.PIPE)
    try:
        server.stdout.readline()
        yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
    finally:
        for job, _ in active_jobs():
            cancel(job)
        server.terminate()


def report(what, milliseconds):
    print(f"{what}: median {statistics.median(milliseconds):.0f} ms, slowest {max(milliseconds):.0f} ms")


def time_filters(page, address, view):
    """Untick one site after another, so that no selection has been seen before."""
    page.goto(address + "".join(f"&where=site=site+{n}" for n in range(10)))
    page.wait_for_selector(f"#view-{view} .scatterlayer .trace")
    page.get_by_role("group", name="site", exact=True).locator(".dash-dropdown").click()
    times = []
    for site in range(5):
        page.wait_for_timeout(2000)
        times.append(
            page.locator(".dash-dropdown-content label", has_text=f"site {site}").evaluate(REDRAW, view)
        )
    return times


def time_recolouring(page, address):
    page.goto(address)
    page.wait_for_selector("#view-embedding-map .legend")
    times = []
    for attribute in ("site", "sex", "age", "disease", "group"):
        page.wait_for_timeout(2000)
        page.get_by_role("group", name="Colour by").locator(".dash-dropdown").click()
        times.append(page.locator(".dash-dropdown-content label", has_text=attribute).evaluate(RECOLOUR))
    return zip(*times, strict=True)


def time_drag(page, element):
    page.evaluate("() => { steps.length = 0 }")
    box = element.bounding_box()
    page.mouse.move(box["x"] + 8, box["y"] + box["height"] / 2)
    page.mouse.down()
    for step in range(40):
        page.mouse.move(box["x"] + 14 + 4 * step, box["y"] + box["height"] / 2)
        page.wait_for_timeout(50)
    page.mouse.up()
    return page.evaluate("() => steps")


def measure(page, arguments):
    start = time.perf_counter()
    subprocess.run([COMMAND, "--help"], capture_output=True, check=True)
    print(f"cohortlens --help: {time.perf_counter() - start:.2f} s")

    sizes = []
    page.on(
        "requestfinished",
        lambda request: "_dash-update" in request.url and sizes.append(request.sizes()["responseBodySize"]),
    )
    start = time.perf_counter()
    with serving() as (address, server):
        page.goto(address)
        page.get_by_text("films").first.wait_for()
        print(f"Start to first page: {time.perf_counter() - start:.1f} s")

        page.goto(f"{address}/xray?cohort=films&gray=20..40")
        page.locator("canvas[data-shows]").nth(3).wait_for()
        page.wait_for_timeout(2000)
        page.evaluate(DRAG_STEPS)
        report(
            "Paint four x-rays, dragging on the curve",
            time_drag(page, page.locator("#view-curves .nsewdrag")),
        )
        report(
            "Paint four x-rays, dragging the slider",
            time_drag(page, page.locator("#gray-slider [role=slider]").last),
        )

        report(
            f"Filter {arguments.eyes:,} eyes", time_filters(page, f"{address}/pigment?cohort=eyes", "pigment")
        )
        report(
            f"Filter {arguments.xrays:,} x-rays",
            time_filters(page, f"{address}/xray?cohort=x-rays", "curves"),
        )
        answered, drawn = time_recolouring(page, f"{address}/transfer?cohort=points&tab=map")
        report(f"Recolour {arguments.points:,} points, until the server has answered", answered)
        report(f"Recolour {arguments.points:,} points, until they are drawn", drawn)
        print(
            f"Largest response: {max(sizes) / 1e6:.2f} MB; server memory:"
            f" {server.memory_info().rss / 1e9:.2f} GB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--xrays", type=int, default=298_827)
    parser.add_argument("--eyes", type=int, default=75_000)
    parser.add_argument("--points", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ["COHORTLENS_DATA"] = f"{scratch}/data"
        make_cohorts(Path(scratch, "films"), arguments.xrays, arguments.eyes)
        make_map(arguments.points)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        measure(page, arguments)


if __name__ == "__main__":
    main()
