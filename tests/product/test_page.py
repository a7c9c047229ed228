"""The HTML report in a real browser. Set CUDAIDXLINT_BROWSER to one that is not on the PATH."""

import os
import shutil

import pytest
from examples import CODE, example
from samples import bug

from cudaidxlint.findings.model import Needs, Verdict
from cudaidxlint.report.page import document
from cudaidxlint.workspace.problems import Problem

NAMES = (os.environ.get("CUDAIDXLINT_BROWSER", ""), "chromium", "chromium-browser", "google-chrome")
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="the HTML page is tested only where Chromium or Chrome is found")
GB = 10**9


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the HTML page is tested with Playwright")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must raise no error and ask for no other file."""
    file, events, contexts = tmp_path / "report.html", [], []

    def show(html, **options):
        file.write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror"):
            page.on(event, events.append)
        page.on("request", lambda request: request.url == file.as_uri() or events.append(request))
        page.goto(file.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert events == []


def mixed(copies=1):
    rows = [
        ("src/b.cu", "warning", "offset-overflow", 8),
        ("src/c.cu", "error", "late-widening", 34),
        ("lib/a.cu", "error", "narrowed-size", 100),
        ("src/a.cu", "note", "late-widening", 500),
    ]
    findings = [
        example(path)[0].findings[0]._replace(level=level, rule=rule, needs=Needs(2**31, size * GB))
        for path, level, rule, size in rows
    ]
    report, sources = example()
    return document.render(report._replace(findings=tuple(findings[::-1] * copies)), sources)


def listed(page):
    return page.locator(".finding:visible").evaluate_all("all => all.map(each => each.dataset.path)")


def test_a_finding_shows_its_chain_its_witness_and_its_fix(project, show):
    project.write({"a.cu": bug(), "b.cu": b"\0"})
    page = show(project.run("--format", "html").out)
    assert page.inner_text("h1") == "1 error in 1 file; 1 file could not be analysed."
    assert not page.is_visible(".witness")
    page.click(".finding summary")
    assert page.inner_text(".witness").startswith("breaks at ")
    assert page.inner_text(".own mark") == "blockIdx.x * blockDim.x"
    assert page.inner_text("[data-line='-']") == bug().splitlines()[1]
    assert "static_cast<long long>(blockIdx.x)" in page.inner_text("[data-line='+']")
    assert page.locator("#coverage tbody th").all_inner_texts()[-2:] == ["b.cu", "a.cu"]


def test_findings_sort_and_filter(show):
    page = show(mixed())
    for order, expected in {
        "path": ["lib/a.cu", "src/a.cu", "src/b.cu", "src/c.cu"],
        "level": ["src/c.cu", "lib/a.cu", "src/b.cu", "src/a.cu"],
        "rule": ["src/c.cu", "src/a.cu", "lib/a.cu", "src/b.cu"],
        "reach": ["src/b.cu", "src/c.cu", "lib/a.cu", "src/a.cu"],
    }.items():
        page.select_option("[name=sort]", order)
        assert listed(page) == expected
    page.get_by_label("Path", exact=True).fill("SRC/")
    assert listed(page) == ["src/b.cu", "src/c.cu", "src/a.cu"]
    page.select_option("[name=reach]", label="everyday shapes")
    assert listed(page) == ["src/b.cu", "src/c.cu"]
    page.select_option("[name=reach]", label="fits in 40 GB")
    assert listed(page) == ["src/b.cu", "src/c.cu"]
    page.select_option("[name=level]", "error")
    assert (listed(page), page.inner_text("#count")) == (["src/c.cu"], "1 of 4 shown")
    page.select_option("[name=rule]", "narrowed-size")
    assert listed(page) == []


def test_the_chart_counts_what_fits_each_gpu(show):
    page = show(mixed())
    rows = [row.split()[-3:] for row in page.locator("#reach tbody tr").all_inner_texts()]
    assert rows == [["0", "1", "0"], ["1", "1", "0"], ["1", "1", "0"], ["2", "1", "0"]]
    edge = "each => each.getBoundingClientRect().left"
    cards = page.locator(".card").evaluate_all(f"all => all.map({edge})")
    assert page.locator("path.warning").evaluate(edge) < cards[0] < cards[1] < cards[2] < cards[3]


def test_the_keyboard_is_enough(show):
    page = show(mixed())
    for key in ("/", *"src", "Enter", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    assert len(listed(page)) == 3
    assert page.get_attribute(".finding[open]", "data-path") == "src/c.cu"
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert page.locator(".finding[open]").count() == 2


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_it_follows_the_colour_scheme_and_fits_a_narrow_screen(show, scheme, is_dark):
    report, sources = example("long_" * 40 + ".cu", CODE.replace("行".encode(), b"x" * 900), "y" * 300)
    report = report._replace(findings=(report.findings[0]._replace(needs=Needs(2**31, 2**33)),))
    page = show(document.render(report, sources), color_scheme=scheme, viewport={"width": 340, "height": 700})
    page.click(".finding summary")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == is_dark


def test_source_text_and_paths_stay_text(show):
    nasty = "\"'></pre></script><script>document.title='x'</script><img src=x><!-- {{ 7 * 7 }} &amp; ## `<u>`"
    name = nasty.replace("/", "") + ".cu"
    code = CODE.replace("行".encode(), nasty.encode())
    report, sources = example(name, code, nasty)
    [one] = report.findings
    one = one._replace(
        label=nasty,
        kernels=(nasty,),
        witness=one.witness._replace(sizes=((nasty, 1),)),
        fix=one.fix._replace(description=f"{nasty}\n{nasty}"),
        verdict=Verdict(nasty, nasty, (nasty,)),
    )
    page = show(
        document.render(report._replace(findings=(one,), problems=(Problem(one.location.path, 1, nasty),)), sources)
    )
    page.click(".finding summary")
    assert (page.locator("script").count(), page.locator("img, u").count()) == (1, 0)
    assert page.title().startswith("cudaidxlint")
    assert listed(page) == [name]
    assert nasty in page.inner_text(".own pre")
    assert nasty in page.inner_text("[data-line='+']")
    assert nasty in page.text_content("#coverage li")


def test_without_scripts_the_findings_can_still_be_read(show):
    page = show(mixed(), java_script_enabled=False)
    assert (page.locator(".finding:visible").count(), page.is_visible("form")) == (4, False)


def test_five_thousand_findings_can_be_filtered_and_sorted(show):
    page = show(mixed(1250))
    page.select_option("[name=sort]", "path")
    page.select_option("[name=level]", "note")
    assert page.inner_text("#count") == "1250 of 5000 shown"
    assert page.get_attribute(".finding:not([hidden])", "data-path") == "src/a.cu"


def test_undecided_steps_show_by_reason_and_by_file(show):
    report, sources = example()
    rows = (("/a.cu", "loop", 1), ("/b.cu", "loop", 2), ("/b.cu", "solver", 4))
    page = show(document.render(report._replace(undecided=rows), sources))
    reasons = page.locator("#reasons tbody tr").all_inner_texts()
    assert [row.split()[:3] for row in reasons] == [["4", "solver", "neither"], ["3", "loop", "a"]]
    page.click("#coverage summary")
    assert page.inner_text("#coverage details").split() == ["6", "steps", "4", "solver", "2", "loop"]
