"""Tables, time series and figures in the reports, in real Chromium."""

import io
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy import sparse

import microtopics as mt
from microtopics.core.colours import ALIKE, distinct_colours, oklab
from microtopics.core.progress import quiet
from microtopics.report.page import STATIC, Remark, Section, render_page
from microtopics.report.place.files import placement_report
from microtopics.report.plots.style import picture
from microtopics.report.table import DataTable
from tests.figure_checks import LONG_IDS
from tests.web.pages import downloaded, faults_of, open_map, section, svg_texts


@pytest.fixture(scope="module")
def atlas(own_atlas):
    return mt.Atlas.load(own_atlas)


def report_of(page, folder, atlas, table, **metadata):
    table = replace(table, metadata=pd.DataFrame(metadata, table.index).astype(str))
    with quiet():
        text = placement_report(mt.place_samples(table, model=atlas))
    (folder / "report.html").write_text(text, encoding="utf-8")
    open_map(page, (folder / "report.html").as_uri())
    return text


def test_a_table_has_every_row_and_sorts_filters_and_links(page, tmp_path):
    ids = pd.Index([f"s #{n}" for n in range(1000)], name="sample_id")
    frame = pd.DataFrame({"calinski_harabasz": np.arange(1000.0), "text": "a"}, ids)
    frame.iloc[0] = np.nan
    arms = pd.DataFrame({"arm": ["drug"] * 3 + ["placebo"] * 997}, ids)
    blocks = [[Remark("Novel", ids[[950]])], DataTable(frame, arms, linked=True)]
    (tmp_path / "report.html").write_text(render_page("T", [Section("S", blocks)]), "utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("th")).to_have_text(["Sample", "Calinski-Harabasz index", "Text"])
    expect(page.locator("tbody tr").first).to_have_text("s #0")
    page.get_by_label("Filter by").select_option("arm")
    page.get_by_label("Value").select_option(label="drug")
    for _ in range(2):
        page.get_by_role("button", name="Calinski").click()
    expect(page.locator("td:first-child")).to_have_text(["s #2", "s #1", "s #0"])
    page.get_by_role("link", name="s #950").click()
    expect(page.locator("tr[aria-current]")).to_contain_text("s #950")
    expect(page.locator("tr[aria-current]")).to_be_in_viewport()
    # Each arrival at the end draws one more batch of rows.
    page.locator(".scroll").evaluate("(box) => setInterval(() => box.scrollTo(0, 1e6), 50)")
    expect(page.locator("tbody tr")).to_have_count(1000)


def test_events_keep_their_names_and_days_and_the_people_stay_unnamed(page, tmp_path, atlas):
    table = mt.example_table("cohort").take(np.arange(60))
    depth = np.ones((60, 1))
    depth[10], depth[20] = 0.01, 0
    counts = np.rint(table.counts.toarray() * depth)
    table = replace(table, counts=sparse.csr_array(counts), reads=counts.sum(axis=1))
    events = np.array(["N", "0.0"] * 30, dtype=object)
    events[10], events[20], events[25:40] = "fever", "surgery", "travel"
    events[[28, 35]] = "travel, diarrhoea"
    dates = pd.date_range("2019-03-01", periods=60).strftime("%Y-%m-%d")
    text = report_of(
        page,
        tmp_path,
        atlas,
        table,
        Teilnehmer="Erika Mustermann",
        geboren="1964-08-12",
        Entnahme=dates,
        event=events,
        visit=np.resize(["week 2", "baseline", "week 10"], 60),
    )
    assert not re.search("Mustermann|1964-08|2019-0", text)
    over_time = section(page, "Over time")
    page.get_by_label("Order by").select_option("Entnahme")
    drawing = over_time.locator("svg")
    assert svg_texts(drawing.evaluate("(svg) => svg.outerHTML"))[:8] == [
        *("fever", "day 10", "surgery", "day 20"),
        *("travel", "day 25 to 27; day 29 to 34; day 36 to 39"),
        *("travel, diarrhoea", "day 28; day 35"),
    ]
    assert faults_of(drawing) == []
    page.get_by_label("Order by").select_option("visit")
    expect(drawing).to_contain_text(re.compile("baseline.*week 2.*week 10visit"))

    page.locator("section").first.get_by_role("link", name=table.sample_ids[10]).first.click()
    expect(page.locator(".panel h3")).to_have_text(table.sample_ids[10])
    expect(page.locator(".samples tr", has_text=table.sample_ids[10])).to_contain_text("shallow")


def test_figures_hold_long_names_and_open_in_another_renderer(page, tmp_path, atlas):
    table = replace(mt.example_table("samples").take(np.arange(34)), sample_ids=(*LONG_IDS[:34],))
    groups = {f"site {n}": np.resize(LONG_IDS[100 : 100 + n], 34) for n in (2, 11, 17)}
    report_of(page, tmp_path, atlas, table, **groups)
    bars = section(page, "What is in the samples")
    for count in (2, 11, 17):
        page.get_by_label("Group by").select_option(f"column:site {count}")
        assert faults_of(bars.locator("svg")) == []
        saved = [
            downloaded(page, figure.get_by_text("Save SVG"))
            for figure in (bars, page.locator(".atlas"))
        ]
        labels = [[text for text in svg_texts(one) if re.search(r"\d{3}_", text)] for one in saved]
        assert [len(set(one)) for one in labels] == [34 + count, count]
        assert f"site {count}" in svg_texts(saved[1])
    fills = bars.locator("path:has(title)").evaluate_all(
        "(paths) => paths.map((path) => path.getAttribute('fill'))"
    )
    points = oklab(fills[-15:])
    assert (np.linalg.norm(points[:, None] - points, axis=2) + np.eye(15)).min() >= ALIKE

    if not (shutil.which("rsvg-convert") or os.environ.get("CI")):
        pytest.skip("librsvg's rsvg-convert is absent")
    heat_map = picture(mt.plots.taxa_heat_map(atlas), "").svg.encode()
    for svg in (*saved, heat_map):
        png = subprocess.run(
            ["rsvg-convert", "-bwhite"], input=svg, capture_output=True, check=True
        )
        pixels = np.asarray(Image.open(io.BytesIO(png.stdout)).convert("RGB"), int)
        assert (np.ptp(pixels, axis=2) > 40).mean() > 0.001


def test_the_pages_have_the_palette_of_the_figures():
    digits = re.findall(r"\b[0-9a-f]{6}\b", (STATIC / "palette.js").read_text("utf-8"))
    assert [f"#{one}" for one in digits] == list(distinct_colours(60))
