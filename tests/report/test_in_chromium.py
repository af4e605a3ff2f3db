import html
import json
import os
import re
import shutil
import subprocess

import pytest

from steadfit import PrivateGLM, RobustRegressor, report

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --no-pdf-header-footer"""

# Shows each report in frames of several widths and colour schemes, and notes how it is laid out.
INSPECTOR = """<!DOCTYPE html><meta charset="utf-8"><pre id="found"></pre>%s<script>
const views = [...document.querySelectorAll("iframe")];
onload = () => found.textContent = JSON.stringify(views.map(f => {
  const page = f.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const style = element => f.contentWindow.getComputedStyle(element);
  const edge = page.documentElement.clientWidth;
  const outside = e => (box => box.left < 0 || box.right > edge)(e.getBoundingClientRect());
  const spills = e => e.scrollWidth > e.clientWidth + 1;
  return {
    name: f.name, scheme: f.style.colorScheme,
    overflow: [...all("main *").filter(outside), ...all("td, th, p, li, h1").filter(spills)]
      .map(e => e.outerHTML.slice(0, 80)),
    active: all("script, link, img, iframe, object, [src], [href]").length,
    guarantee_ends: all(".guarantee")[0].getBoundingClientRect().bottom,
    curves: all(".plot > svg, .trees > svg").map(e => e.getBoundingClientRect().width),
    paper: style(page.body).backgroundColor,
    inks: [...new Set(all("h1, p, th, td, dt, dd, b, .key").map(e => style(e).color))],
    text: page.body.innerText,
  };
}));
</script>"""


@pytest.fixture
def chromium(tmp_path):
    """Opens a page from a file, with one more option, and returns what the browser prints."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        missing("There is no chromium on PATH. On Debian: apt-get install chromium")
    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")

    def run(page, option):
        path = tmp_path / "page.html"
        path.write_text(page, encoding="utf-8")
        command = [program, *flags, option, path.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return run


def contrast(*colours):
    """The contrast ratio of WCAG 2."""

    def luminance(colour):
        shares = [int(part) / 255 for part in re.findall(r"\d+", colour)]
        linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


def test_on_a_phone_on_a_desk_and_in_the_dark(
    chromium, patients, schema_file, hostile, captioned, private
):
    X, y = patients[["age", "dose", "region"]], patients["cost"]
    pages = {
        "plain": report(RobustRegressor(radius=1).fit(X, y), X, y),
        "hostile": report(
            *hostile[:2], hostile[2][::-1].to_numpy(), require="certified_accuracy>0.5"
        ),
        "captioned": report(*captioned),
        "glm": report(
            PrivateGLM("binomial", epsilon=5, schema=schema_file).fit(patients, patients["ill"])
        ),
        "private": report(private(radius=2)),
    }
    frames = "".join(
        f'<iframe name="{name}" style="width:{width}px;height:667px;color-scheme:{scheme}" '
        f'srcdoc="{html.escape(page)}"></iframe>'
        for name, page in pages.items()
        for width, scheme in [(375, "dark"), (1200, "light")]
    )
    dump = chromium(INSPECTOR % frames, "--dump-dom")
    views = json.loads(html.unescape(re.search(r'(?s)<pre id="found">(.*?)</pre>', dump)[1]))
    assert len(views) == 10
    for view in views:
        assert view["overflow"] == [], view["name"]
        assert view["active"] == 0
        assert view["guarantee_ends"] < 667
        assert min(view["curves"]) > 120
        assert (contrast(view["paper"], "rgb(0, 0, 0)") < 2) == (view["scheme"] == "dark")
        assert all(contrast(ink, view["paper"]) >= 4.5 for ink in view["inks"])
        if view["name"] == "hostile":
            texts = ["<script>alert(1)</script>", "=1+1", "[red]", 'a"; --', "\\u202e"]
            assert all(text in view["text"] for text in texts)
        if view["name"] == "captioned":
            assert "</svg><img src=x>" in view["text"]


def test_five_thousand_columns_print_on_a_few_pages(chromium, wide, tmp_path):
    chromium(report(wide), f"--print-to-pdf={tmp_path / 'report.pdf'}")
    pages = re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())
    assert 1 <= len(pages) <= 4
