"""The page in a real browser. Skipped without Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from specimens import QUIET, X, Y

import outfold as of
from outfold.report import write_bundle

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<b>$x_1$</b>&amp;"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)
# The report allows no script of its own, so a second page frames it, narrow and wide, and looks.
INSPECTOR = """<!doctype html><meta charset="utf-8">
<iframe src="report.html" width="380"></iframe><iframe src="report.html" width="1200"></iframe>
<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentWindow: w, contentDocument: d}) => ({
    text: d.body.innerText,
    strayTags: d.querySelectorAll("b, script").length,
    images: [...d.images].map(image => image.naturalWidth > 0 && image.clientWidth > 250),
    overflow: d.documentElement.scrollWidth - d.documentElement.clientWidth,
    fetched: w.performance.getEntriesByType("resource").map(entry => entry.name),
    verdictTop: d.querySelector("#verdict").getBoundingClientRect().top,
  })));
</script>"""


def inspect(folder):
    (folder / "inspect.html").write_text(INSPECTOR)
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}"]
    page = (folder / "inspect.html").as_uri()
    shown = subprocess.run([*command, page], capture_output=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", shown.decode(), re.S)[1]))


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_the_page_renders_whole_on_a_phone_and_a_desktop(tmp_path):
    labels = np.where(Y > 0, MARKUP, "猫").astype(object)
    result = of.compare({MARKUP: GaussianNB(), "w" * 120: GaussianNB()}, X, labels, cv=3, **QUIET)
    write_bundle(result, tmp_path, title=MARKUP, assumptions=[f"Left out {MARKUP}."])
    for view in inspect(tmp_path):
        assert view["images"] == [True] * 5
        assert view["text"].startswith(MARKUP) and f"Left out {MARKUP}." in view["text"]
        assert result.verdict in view["text"]
        assert view["verdictTop"] < 250
        assert (view["strayTags"], view["overflow"], view["fetched"]) == (0, 0, [])
