import os
import re
import shutil
from html import unescape
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from tiny import ROWS, write_rows

import hf_spans
from hf_spans.cli import main
from hf_spans.core.pipeline import Highlight
from hf_spans.reports.highlights import Highlighted

HOSTILE = '<img src=x onerror="document.title=1"> great soup, rude host'


def marked(html):
    return [unescape(each) for each in re.findall(r"<mark[^>]*>(.*?)</mark>", html)]


def test_overlapping_marks_keep_the_text_whole():
    marks = [Highlight("text", 0, 6, "<a>"), Highlight("text", 4, 9, 'b"')]
    html = Highlighted([({"text": "one <two> three"}, marks)])._repr_html_()
    assert marked(html) == ["one ", "<t", "wo>"]
    assert "<two>" not in html and "<a>" not in html and 'b"' not in html


def test_show_takes_the_inputs_of_a_pipeline(one_stage, tagger):
    assert marked(hf_spans.show(one_stage.pipeline, ROWS[0]).html()) == ["great"]
    assert marked(hf_spans.show(one_stage.pipeline, pd.DataFrame(ROWS[:2])).html()) == ["great", "awful"]
    assert marked(hf_spans.show(tagger.pipeline, ["I like soup and bus"]).html()) == ["soup", "bus"]


def test_predict_writes_a_page(one_stage, tmp_path):
    command = ["predict", one_stage.args.output_dir, write_rows(tmp_path / "new.csv", ROWS[:2]), "--output"]
    main([*command, str(tmp_path / "out.html")])
    assert marked((tmp_path / "out.html").read_text()) == ["great", "awful"]
    with pytest.raises(SystemExit, match="top_k or per_word cannot be highlighted"):
        main([*command, str(tmp_path / "out.html"), "--top_k", "2"])


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("name", ["one_stage", "aspects", "tagger", "classifier"])
def test_the_demo_answers_in_a_browser(name, request, browser, monkeypatch):
    trained, launched = request.getfixturevalue(name), []
    monkeypatch.setattr("gradio.Blocks.block_thread", lambda page: launched.append(page))
    main(["demo", trained.args.output_dir])
    (demo,) = launched
    try:
        assert (urlsplit(demo.local_url).hostname, demo.analytics_enabled) == ("127.0.0.1", False)
        page, elsewhere = browser.new_page(), []
        page.route(
            lambda url: urlsplit(url).hostname != "127.0.0.1",
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        page.goto(demo.local_url)
        page.get_by_role("textbox").first.fill(HOSTILE, timeout=120_000)
        page.get_by_role("button", name="Run", exact=True).click()
        result = page.locator("#result")
        expect(result).to_contain_text(HOSTILE, timeout=120_000)
        row = {"text": HOSTILE, "query": "negative"}
        marks = trained.pipeline.highlights(row, trained.pipeline(row))
        assert marks
        for mark in marks:
            expect(result).to_contain_text(f"{mark.label} {mark.score:.2f}")
        assert not result.locator("img").count()
        assert not elsewhere
    finally:
        demo.close()
