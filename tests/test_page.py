"""The HTML page, in a real browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import Select, WebDriverWait

import ancestral as an
from ancestral.results.annotated import from_tables

MARKUP = [
    "<img src=x onerror='window.ran=1'>",
    "</script><script>window.ran=1</script>",
    "$$x^2$$ @y &amp; é",
]
EDGES = [("alpha", "beta", 0.6), ("beta", "gamma", -0.5), ("alpha", "gamma", 0.4), ("gamma", MARKUP[0], 0.05)]
EDGES += [(MARKUP[0], MARKUP[1], 0.7), (MARKUP[1], MARKUP[2], -0.3), (MARKUP[0], MARKUP[2], 0.35)]
# Every element that matches a selector, also inside the shadow roots where Bokeh keeps its own.
DEEP = """const deep = (root, selector) => [...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("*")].flatMap((e) => e.shadowRoot ? deep(e.shadowRoot, selector) : [])];
    const part = (name) => Bokeh.documents[0].get_model_by_name(name);"""


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())
        self.until("window.Bokeh?.documents[0] && part('names').data.text.length > 0")

    def value(self, expression):
        return self.browser.execute_script(f"{DEEP} return {expression}")

    def until(self, expression):
        return WebDriverWait(self.browser, 60, 0.1).until(lambda _: self.value(expression))

    def report(self):
        return self.value("deep(document, 'pre')[0].textContent").split("\n")

    def reports(self, line):
        return WebDriverWait(self.browser, 30, 0.1).until(lambda _: line in self.report())

    def point_at(self, label):
        canvas, x, y = self.value(f"""(() => {{
            const view = Bokeh.index.get_one(part('plot')), data = part('vertices').data;
            const v = data.label.indexOf({label!r}), box = view.el.getBoundingClientRect();
            return [view.el, view.frame.x_scale.compute(data.x[v]) - box.width / 2,
                    view.frame.y_scale.compute(data.y[v]) - box.height / 2] }})()""")
        return ActionChains(self.browser).move_to_element_with_offset(canvas, round(x), round(y))

    def span(self):
        return self.value("part('plot').x_range.end - part('plot').x_range.start")


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "chromium and chromium-driver are not installed"
        )
    options = webdriver.ChromeOptions()
    for flag in "headless", "no-sandbox", "window-size=1300,900", "disable-background-networking":
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    table = pd.DataFrame(EDGES, columns=["source", "target", "partial_correlation"])
    table["probability"] = [0.99, *[0.5] * 6]
    graph = an.Graph([(a, "--", b) for a, b, _ in EDGES])
    variables = pd.DataFrame({MARKUP[0]: np.resize(MARKUP, 6)}, index=list(graph.nodes))
    path = tmp_path_factory.mktemp("page") / "network.html"
    from_tables(graph, table, variables).plot(path=path, title=MARKUP[1], color=MARKUP[0])
    return path


@pytest.fixture
def page(browser, file):
    yield Page(browser, file)
    assert browser.get_log("browser") == []


def test_it_draws_everything_and_loads_nothing(page):
    assert page.report() == ["6 of 6 variables", "7 of 7 edges"]
    assert page.value("performance.getEntriesByType('resource').map((entry) => entry.name)") == []
    warm_pixels = """deep(document, 'canvas').map((canvas) => {
        const bytes = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
        return bytes.filter((red, i) => i % 4 == 0 && red == 0xd5 && bytes[i + 1] == 0x5e).length })"""
    assert page.until(f"Math.max(...{warm_pixels})") > 300


def test_search_shows_a_variable_with_its_edges(page):
    whole = page.span()
    page.value("deep(document, 'input[type=text]')[0]").send_keys("BET")
    page.reports("1 selected")
    assert page.report()[-2:] == ["  0.60  0.99  alpha -- beta", " -0.50  0.50  beta -- gamma"]
    assert page.report()[-3] == "weight  probability"
    assert set(page.value("part('names').data.text")) == {"alpha", "beta", "gamma"}
    assert page.span() < whole
    page.value("deep(document, 'input[type=text]')[0]").send_keys("x")
    page.reports("No variable has that name")
    assert page.span() == pytest.approx(whole)


def test_the_neighbors_of_a_found_variable_are_spread_out_and_go_back(browser, tmp_path):
    stars = [(f"hub{v % 5}", "--", f"gene{v}") for v in range(200)]
    an.Graph([*stars, *((f"hub{v}", "--", f"hub{v + 1}") for v in range(4))]).plot(
        path=tmp_path / "stars.html", layout="modules"
    )
    page = Page(browser, tmp_path / "stars.html")
    geometry = "[...part('vertices').data.x, ...part('edges').data.y0]"
    before, search = page.value(geometry), page.value("deep(document, 'input[type=text]')[0]")
    search.send_keys("hub2")
    page.reports("1 selected")
    page.until("part('names').data.text.length == 43")
    page.point_at("gene7").perform()
    page.until("deep(document, '.bk-tooltip-row-value').some((cell) => cell.textContent.trim() == 'gene7')")
    search.send_keys(webdriver.Keys.BACKSPACE * 4)
    page.reports("205 of 205 variables")
    np.testing.assert_allclose(page.value(geometry), before, atol=0.01)
    assert browser.get_log("browser") == []


def test_filters(page):
    module, sign = map(Select, page.value("deep(document, 'select')"))
    sign.select_by_visible_text("negative")
    page.reports("2 of 7 edges")
    sign.select_by_visible_text("both")
    module.select_by_index(1)
    page.reports("3 of 6 variables")
    assert page.report()[1] == "3 of 7 edges"
    module.select_by_index(0)
    page.value("deep(document, '[role=slider]')[0]").send_keys(webdriver.Keys.LEFT * 5)
    page.reports("2 of 7 edges")
    shown = page.value("part('shown_edges').indices.map((e) => part('edges').data.weight[e])")
    assert sorted(shown) == [0.6, 0.7]


def test_the_wheel_zooms(page):
    whole, plot = page.span(), page.value("Bokeh.index.get_one(part('plot')).el")
    ActionChains(page.browser).scroll_from_origin(ScrollOrigin.from_element(plot), 0, -300).perform()
    page.until(f"part('plot').x_range.end - part('plot').x_range.start < {0.9 * whole}")


def test_labels_stay_text(page):
    page.point_at(MARKUP[1]).click().perform()
    page.reports("1 selected")
    assert f"  0.70  0.50  {MARKUP[0]} -- {MARKUP[1]}" in page.report()
    page.point_at(MARKUP[0]).perform()
    page.until(
        f"deep(document, '.bk-tooltip-row-value').some((cell) => cell.textContent.trim() == {MARKUP[0]!r})"
    )
    assert page.browser.title == page.value("deep(document, 'h3')[0].textContent") == MARKUP[1]
    assert page.value("[window.ran ?? 0, deep(document, 'img').length]") == [0, 0]


def test_marks_are_drawn(browser, tmp_path):
    assert an.Graph("a o-> b, b <-> c").plot(path=tmp_path / "pag.html") is None
    page = Page(browser, tmp_path / "pag.html")
    assert len(page.value("part('shown_marks').indices")) == 4
    assert browser.get_log("browser") == []
