"""Writes a timeline with cuaudit, opens it from disk in a browser, and uses it as a person would."""

from itertools import groupby
from pathlib import Path

import pytest
from harness import PROJECT, Trace, find_python, line_of, wait_until
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

WORKLOADS = Path(__file__).with_name("workloads.py")
FIXTURES = PROJECT / "tests/fixtures"

# Firefox is slow to start, so one worker runs all its tests.
FIREFOX = pytest.param("firefox", marks=pytest.mark.xdist_group("firefox"))
in_both_browsers = pytest.mark.parametrize("page", ["chromium", FIREFOX], indirect=True)

COUNT_PIXELS = """
    const [variable, left, top, width, height] = arguments;
    const canvas = document.getElementById("lanes"), box = canvas.getBoundingClientRect();
    const area = [left - box.left, top - box.top, width, height].map((length) => length * devicePixelRatio);
    const { data } = canvas.getContext("2d").getImageData(...area);
    const colour = parseInt(getComputedStyle(canvas).getPropertyValue(variable).slice(1), 16);
    const columns = [];
    for (let at = 0; at < data.length; at += 4) {
        if (((data[at] << 16) | (data[at + 1] << 8) | data[at + 2]) === colour)
            columns.push(left + ((at / 4) % Math.trunc(area[2])) / devicePixelRatio);
    }
    return columns.sort((a, b) => a - b);
"""


def record_workload(bench, *arguments, env=None, **options):
    # An interpreter does not free everything at its exit.
    settings = {"LSAN_OPTIONS": "detect_leaks=0"} | (env or {})
    return bench.record(find_python("3.12")[0], "-B", WORKLOADS, *arguments, env=settings, **options).path


def from_a_gpu(bench, name):
    """A copy of a fixture. A real GPU recorded all but training.db.xz."""
    return bench.fixture(name).path


def training(bench):
    return Trace(bench, from_a_gpu(bench, "training.db.xz"))


def in_training(mark):
    return f"training.py:{line_of(mark, FIXTURES / 'training.py')}"


def nanoseconds(text):
    number, unit = text.split()[:2]
    return float(number) * {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}[unit.rstrip(",")]


def lies_within(box, outer):
    return all(
        outer[low] <= box[low] and box[high] <= outer[high] for low, high in [("left", "right"), ("top", "bottom")]
    )


def middle(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class PageWriter:
    """Stands for a page in a sanitized build. The sanitizers watch the writing, and have no view into a browser."""

    def __init__(self, bench):
        self.bench, self.path = bench, bench.folder / "timeline.html"

    def write(self, *arguments, status=None):
        self.path.unlink(missing_ok=True)
        self.bench.cuaudit("report", *arguments, "--format", "html", "-o", self.path, status=status)

    def resize(self, *size):
        pass

    def load(self, fragment="", state="ready"):
        pytest.skip("the page is written, and the ordinary build's tests open it")

    def open(self, *arguments, status=None, view="timeline"):
        self.write(*arguments, status=status)
        self.load(f"#view={view}" if view else "")


class Page(PageWriter):
    def __init__(self, driver, bench):
        super().__init__(bench)
        self.driver = driver
        driver.get("about:blank")
        self.complaints()
        self.resize(1500, 950)

    def complaints(self):
        return self.driver.complaints()

    def resize(self, *size, **options):
        self.driver.resize(*size, **options)
        self.settle()

    def prefer(self, scheme):
        self.driver.prefer(scheme)
        self.settle()

    def load(self, fragment="", state="ready"):
        self.driver.get("about:blank")
        self.driver.get(self.path.as_uri() + fragment)
        wait_until(lambda: self.one("body").get_attribute("data-state") != "loading")
        assert self.one("body").get_attribute("data-state") == state, self.text("#notice")
        self.driver.watch()
        self.settle()

    def settle(self):
        """Waits for the repaint that an action has asked for."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((found) => found.textContent)"
        return self.driver.execute_script(script, selector)

    def text(self, selector):
        """What is visible of the first match."""
        return self.one(selector).text

    def box(self, selector, text=None):
        """The place in the window of the first match, or of the first that holds this text."""
        script = """const found = [...document.querySelectorAll(arguments[0])];
                    return found.find((each) => each.textContent.includes(arguments[1]))?.getBoundingClientRect()"""
        box = self.driver.execute_script(script, selector, text or "")
        assert box, f"no {selector} holds {text}"
        return box

    def click(self, selector, index=0):
        self.all(selector)[index].click()
        self.settle()

    def choose(self, rule):
        self.click(".finding", self.texts(".finding .rule").index(rule))

    def perform(self, actions):
        actions.perform()
        self.settle()

    def press(self, *keys):
        self.perform(ActionChains(self.driver).send_keys(*keys))

    def point(self, x, y):
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        actions.w3c_actions.key_action.pause()
        return actions

    def drag(self, x, y, across, down=0):
        self.perform(self.point(x, y).click_and_hold().move_by_offset(across, down).release())

    def wheel(self, x, y, down, key):
        self.perform(ActionChains(self.driver).key_down(key))
        self.perform(ActionChains(self.driver).scroll_from_origin(ScrollOrigin.from_viewport(int(x), int(y)), 0, down))
        self.perform(ActionChains(self.driver).key_up(key))

    def window(self):
        """The start and the length of the stretch in view."""
        start, end = (float(self.one("#window").get_attribute(f"data-{edge}")) for edge in ("start", "end"))
        return start, end - start

    def painted(self, colour, row=None):
        """The x of each pixel that has one of the style sheet's colours: in the lanes, or beside one heading."""
        lanes = self.box("#lanes")
        row = row or lanes
        area = int(lanes["x"]), int(row["y"]), int(lanes["width"]), int(row["height"])
        return self.driver.execute_script(COUNT_PIXELS, f"--{colour}", *area)

    def row(self, name):
        return self.box(".heading.lane", name)

    def click_span(self, colour, row):
        """Clicks the middle of the widest stretch of this colour in a row, and returns its width."""
        drawn = self.painted(colour, {"y": row["y"] + row["height"] // 8 + 2, "height": 1})
        runs = [list(run) for _, run in groupby(enumerate(drawn), lambda pair: pair[1] - pair[0])]
        widest = max(runs, key=len)
        self.perform(self.point(widest[len(widest) // 2][1], middle(row)[1]).click())
        return len(widest)

    def table(self, tab=None):
        """The rows of the table under the timeline, each by the titles of the columns."""
        if tab:
            self.click("#tabs button", self.texts("#tabs button").index(tab))
        wait_until(lambda: self.one("#totals").get_attribute("aria-busy") == "false")
        titles, cells = ["name", *self.texts("#totals thead th")[1:]], self.texts("#totals tbody tr > *")
        return [dict(zip(titles, cells[at:], strict=False)) for at in range(0, len(cells), len(titles))]

    def marked_row(self, site):
        """The strip of the window that holds the span of a site. Its badge sits on the span's top corner."""
        badge = self.box("#markers .badge", str(site))
        return badge | {"y": middle(badge)[1] + 3, "height": 18}

    def lane_at(self, y):
        """The name beside a height in the window."""
        return self.driver.execute_script(
            "return document.elementFromPoint(...arguments).closest('.heading').title",
            self.box("#headings")["x"] + 40,
            y,
        )
