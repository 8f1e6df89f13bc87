"""report.html, in Chromium."""

import csv
import io
import itertools
import signal
from xml.etree import ElementTree

import pytest
from conftest import make_grid, two_sites
from measuring import IPERF, iperf_job
from pytest import approx
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select
from watching import until

MARKUP = "</script><script>document.title='hacked'</script><img src=x>"


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, folder):
        self.driver.get((folder / "report.html").as_uri())
        return self

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def __getitem__(self, selector):
        return self.all(selector)[0]

    def read(self, selector, expression="e.textContent"):
        return self.driver.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector
        )

    def names(self, selector):
        return self.read(selector, "e.dataset.name")

    def rows(self, table):
        return self.read(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")

    def type(self, selector, text):
        self[selector].send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text, Keys.TAB)

    def press(self, selector):
        self.driver.execute_script("arguments[0].focus()", self[selector])
        ActionChains(self.driver).send_keys(Keys.ENTER).perform()

    def choose(self, selector, words):
        options = [option for option in Select(self[selector]).options if words in option.text]
        min(options, key=lambda option: option.text != words).click()

    @property
    def time(self):
        return float(self["#seek"].get_attribute("value"))

    def play_until_it_stops(self):
        self["#play"].click()
        until(lambda: self["#play"].text == "Play")

    def download(self, button, name):
        button.click()
        until(lambda: (self.downloads / name).exists() and (self.downloads / name).stat().st_size > 0)
        return (self.downloads / name).read_text()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "no-sandbox",
        "disable-gpu",
        "disable-background-networking",
        "window-size=1280,2400",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(f"--{flag}")
    downloads = tmp_path_factory.mktemp("downloads")
    options.add_experimental_option(
        "prefs",
        {
            "download.default_directory": str(downloads),
            "profile.default_content_setting_values.automatic_downloads": 1,
        },
    )
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser):
    yield browser
    assert [entry for entry in browser.driver.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.driver.execute_script("return performance.getEntriesByType('resource').length") == 0


@pytest.fixture(scope="module")
def story(workshop):
    """A transfer from 1 s to 5 s, a core that is busy from 6 s to 8 s, and failures at 9 s."""
    jobs = {
        "fetch": {**iperf_job("a1", "-t 4"), "at": "1 s"},
        "spin": {
            "hosts": "a2",
            "at": "6 s",
            "count": 2,
            "run": ["/grid/input/polls", "deadline"],
            "timeout": "2 s",
            "expect": "any",
        },
        "last": {"hosts": "a1", "at": "10 s", "run": "true"},
    }
    events = [
        {"at": "9 s", kind: name, "set": {"state": "down"}}
        for kind, name in [("link", "wan"), ("hosts", "b2")]
    ]
    for grid in make_grid(workshop, "flow"):
        grid.add("polls")
        yield grid.run({**two_sites(jobs, IPERF, bandwidth="20 Mbit/s"), "events": events}).folder


def test_the_grid_shows_traffic_cores_and_failures_at_their_times(page, story):
    page.open(story)
    assert page.names(".node.host") == ["a1.west", "a2.west", "b1.east", "b2.east"]

    def state(time):
        page.type("#time", time)
        flows = page.read(".link .flow", "parseFloat(e.style.strokeWidth) > 6 && e.parentNode.dataset.name")
        return [name for name in flows if name], page.names(".crowded"), page.names(".down")

    assert state("500 ms") == ([], [], [])
    assert state("3") == (["wan"], [], [])
    assert max(page.read("[data-name=wan] .queue", "e.getTotalLength()")) > 0
    assert state("7 s") == ([], ["a2.west"], [])
    assert page.read(
        "[data-name='a2.west'] .busy", "e.getBBox().width / e.previousSibling.parentNode.getBBox().width"
    ) == [approx(1)]
    assert state("9.5") == ([], [], ["wan", "b2.east"])
    page["#close-all"].click()
    assert (page.names(".node"), page.names(".troubled")) == (["west", "east"], ["east"])
    page["[data-name=east]"].click()
    assert page.names(".node.host") == ["b1.east", "b2.east"]


def test_uncertain_time_is_told_only_where_it_passes_a_tenth(page, desk, story):
    # The table's costs may be off by a quarter, and these calls take nearly all of the time.
    result = desk.on_one_host(
        ["python3", "-c", "import os\nfor _ in range(100): os.sched_yield()"],
        cpu="measured",
        calibration={"calls": {"call": "1 s"}},
    )
    sentence = "About 25% of the time of job main is uncertain, mainly because of turns too short to measure."
    assert result.stdout.splitlines()[-2] == sentence
    assert page.open(result.folder).read(".uncertain") == [sentence]
    assert page.open(story).read(".uncertain") == []


def test_the_player_plays_steps_and_stops(page, story):
    page.open(story)
    page["#step"].click()
    assert page.time == approx(0.1, abs=0.001)
    page.choose("#mode", "by event")
    page["#step"].click()
    assert (page.time, page["#moment"].text) == (1, "At 1 s: fetch starts on a1.west")
    page["#back"].click()
    assert "is ready" in page["#moment"].text

    page.choose("#speed", "16×")
    page.choose("#stop-event", "spin starts")
    page.play_until_it_stops()
    assert page.time == 6
    page.choose("#mode", "linear")
    page.type("#stop-time", "8500 ms")
    page.play_until_it_stops()
    assert page.time == 8.5

    page.type("#time", "2")
    page.choose("#speed", "0.01×")
    page["#play"].click()
    dots = page.read("[data-name=wan] .flow", "e.style.strokeDashoffset")
    until(lambda: page.read("[data-name=wan] .flow", "e.style.strokeDashoffset") != dots)
    page["#play"].click()
    assert page["#play"].text == "Play" and 2 < page.time < 8


def test_file_systems_are_charted_and_listed(page, desk):
    systems = {"data": {"server": "b1", "mount": "/data", "hosts": "all"}}
    jobs = {"main": {"hosts": "a1", "run": "head -c 2MB /dev/zero > /data/f"}}
    page.open(desk.run({**two_sites(jobs), "filesystems": systems}).folder)
    assert page.rows("#busiest-file-systems") == [["b1.east", "data", "0.0%", "0 B", "2 MB"]]
    assert any(text.startswith("file system data of b1.east") for text in page.read("#usage .strip"))


def test_disks_are_charted_and_listed(page, desk):
    command = "head -c 10MB /dev/zero > a; sync; sleep 3"
    page.open(desk.on_one_host(command, host={"disk": {"write": "10 MB/s"}}).folder)
    assert page.rows("#busiest-disks") == [["solo.lab", "/", "25%", "0 B", "10 MB"]]
    assert any(text.startswith("disk / of solo.lab") for text in page.read("#usage .strip"))


def test_the_timeline_and_the_tables_follow_the_filter(page, story):
    page.open(story)
    assert page.rows("#busiest-links")[0][:2] == ["wan", "east"]
    # Four of ten seconds; two of ten, with a second thread waiting.
    assert float(page.rows("#busiest-links")[0][2][:-1]) == approx(40, abs=3)
    assert page.rows("#busiest-hosts")[0][:3] == ["a2.west", "1", "20%"]
    page.type("#filter", "EAST")
    assert page.read(".lane.host") == ["b1.east", "b2.east"]
    page.type("#filter", "a2")
    assert (page["#count"].text, len(page.all(".lane.process"))) == ("1 of 4 hosts", 2)
    # At 7 s, a job's bar is half computing and half waiting for a core.
    colours = page.read(
        "#lanes canvas",
        "[26, 34].map(y => [...e.getContext('2d').getImageData(260 + 0.7 * (e.width - 260), y, 1, 1).data])",
    )
    assert colours == [[[0xE6, 0x9F, 0x00, 255], [0x00, 0x72, 0xB2, 255]]]
    page[".lane.job span"].click()
    assert len(page.all(".lane.process")) == 1

    ticks = page.read(".timed .tick")
    ActionChains(page.driver).drag_and_drop_by_offset(page[".timed .overlay"], 90, 0).perform()
    assert page.read(".timed .tick")[0].startswith("5.") and page.read(".timed .tick") != ticks


def test_following_a_job_shows_the_hosts_that_it_talks_to(page, story):
    page.open(story).choose("#follow", "fetch")
    assert page.read(".lane.host") == ["a1.west", "b1.east"]
    assert page.names(".node.dim") == ["a2.west", "b2.east"]
    for time, shown in [("3", True), ("7", False)]:
        page.type("#time", time)
        assert page[".talk"].is_displayed() == shown


def test_peaks_capacities_and_outages_are_true(page, desk):
    # A burst of a second, in a run in which a column of pixels is several seconds wide.
    jobs = {"fetch": iperf_job("a1", "-t 1"), "last": {"hosts": "a2", "at": "1 h", "run": "true"}}
    events = [
        {"at": "10 s", "link": "wan", "set": {"bandwidth": "5 Mbit/s"}},
        {"at": "30 min", "hosts": "b1", "set": {"state": "down"}},
    ]
    result = desk.run(
        {**two_sites(jobs, IPERF, bandwidth="20 Mbit/s"), "events": events}, "--network", "flow"
    )
    page.open(result.folder)
    assert any("wan from east" in text and "peaks: 20 Mbit/s" in text for text in page.read(".strip"))
    for time, capacity in [("5", "20 Mbit/s"), ("20", "5 Mbit/s")]:
        page.type("#time", time)
        (text,) = page.read(
            ".link[data-name=wan]", "(e.onpointerenter(), e.querySelector('title').textContent)"
        )
        assert text.startswith(f"wan: {capacity}, 20 ms\n")
    page.type("#filter", "b1")
    assert [row[0] for row in page.rows("#jobs")] == list(IPERF)
    assert page.read("#jobs .shares", "e.title")[0].endswith("down: 50%")


def test_following_a_batch_job_shows_only_its_nodes(page, desk):
    batch = {
        "hosts": "a1",
        "after": "batch",
        "user": "grid",
        "run": "sbatch --wait -w b2 -o /dev/null --wrap 'sleep 400'",
    }
    slurm = {"component": "slurm", "with": {"controller": "a1", "nodes": "all"}}
    page.open(desk.run({**two_sites({"main": batch}), "use": {"batch": slurm}}).folder).choose(
        "#follow", "main"
    )
    assert page.read(".lane.host") == ["a1.west", "b2.east"]
    assert page.names(".node.dim") == ["a2.west", "b1.east"]


def test_a_failure_comes_first_and_text_stays_text(page, desk):
    experiment = two_sites(
        {"main": {"hosts": "a1", "run": ["sh", "-c", 'printf "%s\\377\\n" "$0"; exit 4', MARKUP]}}
    )
    experiment["links"] = {MARKUP: experiment["links"]["wan"]}
    result = desk.run({**experiment, "name": "<img src=x>"}, expect=1)
    page.open(result.folder)
    assert page.read("main > *", "e.id")[:2] == ["", "outcome"]
    assert "exited with status 4" in page["#outcome"].text and MARKUP in page["#outcome pre"].text
    assert MARKUP in page.read(".lane.process")[0] and MARKUP in page.names(".link")
    assert (page.driver.title, page.all("img"), page.names(".troubled")) == (
        "<img src=x> · vgrid",
        [],
        ["a1.west"],
    )
    assert MARKUP in result.rows("SELECT last_words FROM run")[0][0]


def test_an_interrupted_run_on_a_large_grid_stays_readable(page, desk):
    sites = {f"s{i}": {"sites": {f"c{j}": {"hosts": "n[1-40]"} for j in range(4)}} for i in range(10)}
    links = {name: {"between": [name, "hub"], "bandwidth": "1 Gbit/s", "latency": "1 ms"} for name in sites}
    job = {"hosts": "n1.c0.s0", "run": "echo begun; while :; do sleep 1; done"}
    process = desk.start(
        "run",
        desk.write({"sites": sites, "routers": ["hub"], "links": links, "jobs": {"main": job}}),
        "-o",
        "out",
    )
    log = desk.folder / "out/logs/main/n1.c0.s0.out"
    until(lambda: log.exists() and log.read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    (desk.folder / "out/report.html").unlink()
    assert desk.vgrid("report", "out").returncode == 0
    page.open(desk.folder / "out")
    assert page["#outcome strong"].text == "interrupted"
    assert page.names(".node") == [*sites, "hub"]
    page["#open-all"].click()
    spots = page.read(".node.host", "[e.transform.baseVal[0].matrix.e, e.transform.baseVal[0].matrix.f]")
    # Discs of radius 8 that do not overlap cannot have their middles in one square of side 11.
    assert len({(x // 11, y // 11) for x, y in spots}) == 1600


def test_a_sweep_has_figures_downloads_and_links(page, desk):
    # Amdahl's law, with a serial part of 2 s.
    job = {
        "hosts": "solo",
        "env": {"TAG": "$<tag>"},
        "run": "sleep $<2 + 8 / nodes>; od -An -N1 -tu1 /dev/urandom",
    }
    metrics = {"time": {"job": "main"}, "luck": {"job": "main", "pattern": r"(\d+)"}}
    file = desk.write(
        {
            "vars": {"nodes": 1, "tag": ""},
            "sites": {"lab": {"hosts": "solo"}},
            "jobs": {"main": job},
            "metrics": metrics,
        }
    )
    flags = [
        "--vary",
        "nodes=4,1,2",
        "--vary",
        f"tag==cmd(),{MARKUP}",
        "--repeat",
        2,
        "--cpu",
        "fixed",
        "-o",
        "out",
    ]
    assert desk.vgrid("sweep", file, *flags).returncode == 0
    page.open(desk.folder / "out")
    assert page.names("figure")[:4] == [
        "time-by-nodes",
        "time-by-nodes-speed-up",
        "time-by-nodes-efficiency",
        "time-by-tag",
    ]
    assert len(page.all(".figures [data-name=luck-by-nodes] .interval")) == 6

    for name, label, values in [
        ("", "time (s)", [10, 6, 4]),
        ("-speed-up", "speed-up", [1, 10 / 6, 2.5]),
        ("-efficiency", "efficiency", [1, 10 / 12, 0.625]),
    ]:
        text = page.download(
            page.all(f"[data-name=time-by-nodes{name}] button")[1], f"time-by-nodes{name}.csv"
        )
        rows = list(csv.DictReader(io.StringIO(text)))
        assert [(row["nodes"], row["tag"]) for row in rows] == [
            (n, tag) for tag in ("'=cmd()", MARKUP) for n in "124"
        ]
        assert [float(row[label]) for row in rows] == approx(values * 2, rel=0.001)
    picture = ElementTree.fromstring(page.download(page["figure button"], "time-by-nodes.svg"))
    assert picture.tag == "{http://www.w3.org/2000/svg}svg" and f"tag = {MARKUP}" in picture.itertext()
    assert (
        page.download(page["p > button:last-child"], "sweep.csv")
        == (desk.folder / "out/sweep.csv").read_text()
    )

    assert page.all("img") == []
    page["#points a"].click()
    assert page["#outcome"].text.startswith("ok 4")
    assert page["#origin"].text.startswith("This is repeat 1 with nodes=4, tag==cmd() of the sweep")
    page["#origin a"].click()

    texts = page.read("[data-name=virtual_seconds-by-nodes-speed-up] svg text")
    assert {"nodes, log scale", "perfect scaling"} <= set(texts)
    assert "virtual time (s)" in page.read("[data-name=virtual_seconds-by-nodes] svg text")
    places = page.read(".figures [data-name=luck-by-nodes] .interval", "e.getBBox().x")
    assert min(b - a for a, b in itertools.pairwise(sorted(places))) >= 5
    for text in (row[4] for row in page.rows("#points")):
        mean, margin = (len(number.partition(".")[2]) for number in text.split(" ± "))
        assert mean == margin
    page.choose("[data-name=time-by-nodes] [aria-label='x scale']", "linear")
    page.choose("[data-name=time-by-nodes] [aria-label='y scale']", "log")
    assert {"nodes", "time (s), log scale"} <= set(page.read("[data-name=time-by-nodes] svg text"))
    page.choose("#own-figure [aria-label=against]", "time (s)")
    assert page.names("#own-figure figure") == ["luck-by-time"]
    page.press("[data-name=time-by-nodes] [role=button]")
    assert page.read("tr:target td")[:2] == ["1", "=cmd()"]


def test_a_sweep_with_failed_runs_draws_cost_against_time(page, desk):
    job = {"hosts": "a1", "run": "sleep $<time> && [ $<time> != 2 ]"}
    file = desk.write({"vars": {"time": 1}, **two_sites({"main": job}, host={"price": {"host_hour": 900}})})
    assert desk.vgrid("sweep", file, "--vary", "time=1,2,3", "-o", "out").returncode == 1
    page.open(desk.folder / "out")
    assert page["#outcome strong"].text == "2 ok, 1 failed"
    text = page.download(page.all("#own-figure button")[1], "cost-by-virtual_seconds.csv")
    assert [float(row["cost"]) for row in csv.DictReader(io.StringIO(text))] == approx([1, 3], rel=0.01)
    page["#outcome a"].click()
    assert "exited with status 1" in page["#outcome"].text
    assert page.rows("#host-consumption")[-1] == ["all hosts", page["#metrics"].text.removeprefix("cost: ")]


def test_the_keyboard_alone_reaches_sites_lanes_zoom_and_shares(page, story):
    page.open(story)
    assert page.read("h2")[0] == "Where the time went"
    assert "50% computing" in next(row[-1] for row in page.rows("#jobs") if row[0] == "spin")
    page.press("[data-name=east]")
    assert page.names(".node.host") == ["a1.west", "a2.west"]
    page.driver.switch_to.active_element.send_keys(Keys.SPACE)
    assert len(page.names(".node.host")) == 4
    processes = len(page.all(".lane.process"))
    page.press(".lane.job span")
    assert len(page.all(".lane.process")) < processes
    page.press(".zooming button")
    assert page.read(".timed:has(#lanes) .tick")[-1] == "5 s"


def test_stops_and_time_fields_say_what_they_do(page, story):
    page.open(story).type("#time", "soon")
    assert page.all("#time:invalid")
    page["#step"].click()
    assert (page.all("#time:invalid"), page["#time"].get_attribute("value")[:3]) == ([], "0.1")
    page.type("#time", "3,000 ms")
    assert (page.time, page["#time"].get_attribute("value")) == (3, "3 s")
    page.choose("#stop-event", "fetch starts")
    assert "begins at the start" in page["#stop-note"].text
    page.choose("#speed", "16×")
    page.play_until_it_stops()
    assert (page.time, page["#stop-note"].text) == (1, "")


def test_events_are_marked_and_idle_time_folds(page, desk):
    jobs = {
        "fetch": {**iperf_job("a1", "-t 2"), "at": "1 s"},
        "last": {"hosts": "a2", "at": "1 h", "run": "true"},
    }
    experiment = two_sites(jobs, IPERF, bandwidth="20 Mbit/s")
    experiment["events"] = [
        {"at": "1.5 s", "link": "wan", "set": {"bandwidth": "5 Mbit/s"}},
        {"at": "2 s", "hosts": "b2", "set": {"state": "down"}},
    ]
    experiment["traffic"] = [
        {"from": "west", "to": "east", "rate": "1 Mbit/s", "at": "2.5 s", "until": "3 s"}
    ]
    page.open(desk.run(experiment, "--network", "flow").folder)
    assert "wan" in page.read("#map .link-name")
    page["#fold"].click()
    marks = page.read(".timed:has(#usage) .marks i", "e.title")
    assert [text.split(": ")[1].split()[0] for text in marks] == [
        "bandwidth",
        "state",
        "background",
        "background",
    ]
    assert page[".fold"].size["width"] < 100
    page.type("#time", "2.5")
    assert page.read(
        "[data-name='b2.east']", "(e.onpointerenter(), e.querySelector('title').textContent)"
    ) == ["b2.east\ndown"]
    page["#fold"].click()
    page.choose("#follow", "fetch")
    assert page.time == 1 and float(page.read(".timed .tick")[-1][:-2]) < 4


def test_the_page_fits_a_narrower_window(page, story):
    page.open(story)
    try:
        page.driver.set_window_size(600, 2400)
        inside = (
            "e.getBoundingClientRect().right <= document.getElementById('map').getBoundingClientRect().right"
        )
        until(
            lambda: page.driver.execute_script("return innerWidth") <= 600 and all(page.read(".node", inside))
        )
        assert set(page.read("td", "getComputedStyle(e).overflowWrap")) == {"normal"}
    finally:
        page.driver.set_window_size(1280, 2400)


def test_a_nested_grid_with_a_virtual_machine(page, desk):
    sites = {"uni": {"hosts": "gate", "sites": {"lab": {"hosts": {"box": {"kind": "vm"}}}}}}
    page.open(desk.run({"sites": sites, "jobs": {"main": {"hosts": "box", "run": "ping -c 2 gate"}}}).folder)
    assert (page.names(".node.vm"), page.names(".node.open")) == (["box.lab.uni"], ["uni", "lab.uni"])
    assert page.rows("#jobs")[0][:3] == ["main", "job", "box.lab.uni"]
    page.press("[data-name='lab.uni']")
    assert (page.names(".node.vm"), page.names(".node.closed")) == ([], ["lab.uni"])


def test_a_killed_run_shows_what_it_had_saved(page, desk):
    file = desk.write({**two_sites({"main": {"hosts": "a1", "run": "sleep 999"}}), "time": {"pace": "1x"}})
    process = desk.start("run", file, "-o", "out")
    until((desk.folder / "out/results.sqlite").exists)
    process.kill()
    process.wait()
    assert desk.vgrid("report", "out").returncode == 0
    page.open(desk.folder / "out")
    assert (page["#outcome strong"].text, page.read(".lane.host")) == ("interrupted", ["a1.west"])
