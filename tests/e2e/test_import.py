"""`vgrid import`. Expected figures follow from the input files, and are read back through `vgrid check`."""

import itertools
import json
import math
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
import yaml

TOPOLOGIES = Path(__file__).resolve().parents[1] / "topologies"
# Of the great circle, for light at 200,000 km/s.
MS_PER_DEGREE = 6371 * math.pi / 180 / 200
LAN_MS = 0.025


class Imported:
    def __init__(self, desk, file, *flags):
        process = desk.vgrid("import", file, *flags)
        assert process.returncode == 0, process.stderr
        self.desk, self.text, self.notes = desk, process.stdout, " ".join(process.stderr.split())
        self.file = yaml.safe_load(self.text)

    def check(self, *flags):
        process = self.desk.vgrid("check", self.desk.write(self.text), "--json", *flags)
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout)

    def links(self, a, b):
        return self.check("--path", a, b)["path"]["links"]

    def path(self, a, b):
        """Milliseconds one way, and Mbit/s."""
        path = self.check("--path", a, b)["path"]
        return path["round_trip_seconds"] * 500, path["bottleneck_bits_per_second"] / 1e6


def saved(desk, text, name="input"):
    (desk.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def in_zone(body, routing="Full"):
    return f'<platform version="4.1">\n<zone id="z" routing="{routing}">\n{body}\n</zone></platform>'


def platform(links, routes, routing="Full"):
    """Hosts and links have one letter each. `links` gives milliseconds and Mbit/s."""
    body = [f'<host id="{host}" speed="1Gf"/>' for host in sorted(set("".join(routes)))]
    body += [f'<link id="{id}" latency="{ms}ms" bandwidth="{mbit}Mbps"/>' for id, (ms, mbit) in links.items()]
    for (a, b), route in routes.items():
        steps = "".join(f'<link_ctn id="{link}"/>' for link in route)
        body.append(
            f'<route src="{a}" dst="{b}" symmetrical="{"NO" if b + a in routes else "YES"}">{steps}</route>'
        )
    return in_zone("\n".join(body), routing)


def cluster(radical, more=""):
    return (
        f'<cluster id="c" prefix="n" suffix="" radical="{radical}" speed="1Gf" bw="1Gbps" lat="1us" {more}/>'
    )


def test_clusters_keep_their_ranges_and_hardware(desk):
    grid = Imported(desk, TOPOLOGIES / "clusters.xml")
    assert (grid.check()["hosts"], grid.check()["cores"]) == (7 + 3 + 3 + 1, 7 * 8 + 3 + 3 + 1)
    hosts = {name: keys for site in grid.file["sites"].values() for name, keys in site["hosts"].items()}
    assert hosts == {
        "elm-[1-4,7,9-10]": {"cores": 8, "speed": "2 Gflop/s"},
        "oak-[0-2]": {"speed": "500 Mflop/s"},
        "fir[1-3]": {"speed": "1 Gflop/s"},
        "head": {"speed": "3 Gflop/s", "disk": {"read": "800 Mbit/s", "write": "400 Mbit/s"}},
    }
    for dropped in ("FATPIPE", "speed_file of head", "power states", ".north.example"):
        assert dropped in grid.notes
    assert "differ" not in grid.notes


@pytest.mark.parametrize(
    ("a", "b", "ms", "mbit"),
    [
        ("elm-1", "elm-10", 0.05 + 0.3 + 0.05, 1000),
        ("oak-0", "oak-2", 0.02 + 0.02, 10000),
        ("elm-7", "oak-1", 0.05 + 0.3 + 1 + 2 + 0.02, 1000),
        ("fir1", "head", 0.1 + 0.04 + 0.01, 100),
        ("oak-0", "fir3", 0.02 + 2 + 12 + 0.04 + 0.1, 64 * 2**20 * 8 / 1e6),
    ],
)
def test_a_route_through_zones_keeps_its_figures(desk, a, b, ms, mbit):
    assert Imported(desk, TOPOLOGIES / "clusters.xml").path(a, b) == pytest.approx((ms, mbit))


def test_bare_numbers_of_an_old_version_are_bytes_flops_and_seconds(desk):
    grid = Imported(desk, TOPOLOGIES / "old.xml")
    assert grid.path("one", "two") == pytest.approx((4, 10))
    assert "250 Mflop/s" in grid.text


def test_peers_are_as_far_apart_as_their_coordinates(desk):
    grid = Imported(desk, TOPOLOGIES / "peers.xml")
    assert grid.path("ann", "bob") == pytest.approx((1 + 50 + 2, 8))
    assert grid.path("bob", "cow") == pytest.approx((2 + 40 + 4 + 7, 10))
    assert "differ" not in grid.notes


LINKS = {
    "a": (1, 100),
    "b": (2, 200),
    "c": (3, 300),
    "d": (4, 400),
    "x": (10, 150),
    "y": (11, 50),
    "z": (22, 70),
}


@pytest.mark.parametrize(
    ("routes", "contending"),
    [
        pytest.param({"AC": "axc", "BD": "bxd", "AD": "axd", "BC": "bxc"}, ("AC", "BD"), id="dumbbell"),
        pytest.param({"AB": "axb", "AC": "axc", "BC": "bxc"}, ("AB", "AC"), id="backbone"),
        pytest.param({"AB": "ab", "CD": "cd", "AC": "ac", "BD": "bd"}, ("AB", "AC"), id="star"),
        pytest.param({"AB": "axb", "BC": "byc", "AC": "azc"}, None, id="no shortcut behind a private link"),
    ],
)
def test_routes_of_many_links_keep_their_figures_and_contend(desk, routes, contending):
    grid = Imported(desk, saved(desk, platform(LINKS, routes)))
    for ends, route in routes.items():
        figures = sum(LINKS[link][0] for link in route), min(LINKS[link][1] for link in route)
        assert grid.path(*ends) == pytest.approx(figures)
    if contending:
        assert set(grid.links(*contending[0])) & set(grid.links(*contending[1]))
    else:
        assert "do not contend" in grid.notes


@pytest.mark.parametrize("routing", ["Full", "Floyd", "Dijkstra"])
def test_a_route_that_a_detour_beats_is_reported(desk, routing):
    grid = Imported(desk, saved(desk, platform(LINKS, {"AB": "a", "BC": "b", "AC": "x"}, routing)))
    assert "1 of 3 routes differ" in grid.notes
    assert "A to C has 3 ms and 100 Mbit/s (SimGrid: 10 ms and 150 Mbit/s)" in grid.notes


def test_unlike_directions_keep_the_round_trip(desk):
    grid = Imported(desk, saved(desk, platform(LINKS, {"AB": "a", "BA": "c"})))
    assert grid.path("A", "B") == pytest.approx((2, 100))
    assert "1 of 1 routes differ" in grid.notes


@pytest.mark.parametrize(
    ("topology", "parameters", "fabric"),
    [
        ("TORUS", "2,2,4", {"kind": "torus", "dimensions": [2, 2, 4]}),
        ("FAT_TREE", "2;4,4;1,2;1,2", {"kind": "fat-tree", "hosts_per_switch": 4}),
        ("DRAGONFLY", "2,1;2,1;2,1;2", {"kind": "dragonfly", "groups": 2, "hosts_per_switch": 2}),
    ],
)
def test_a_clusters_topology_becomes_a_fabric(desk, topology, parameters, fabric):
    attributes = f'topology="{topology}" topo_parameters="{parameters}"'
    grid = Imported(desk, saved(desk, in_zone(cluster("0-15", attributes))))
    assert grid.check()["hosts"] == 16
    (site,) = grid.file["sites"].values()
    assert {key: site["fabric"][key] for key in fabric} == fabric
    assert "dropped" not in grid.notes


def test_latency_comes_from_coordinates(desk):
    grid = Imported(desk, TOPOLOGIES / "zoo.gml")
    # Each link's latency is rounded to a microsecond.
    assert grid.path("Zurich-Ost", "Nowhere") == pytest.approx((10 * MS_PER_DEGREE, 622), abs=1e-3)
    assert grid.path("Nowhere", "Moskva") == pytest.approx((10 * MS_PER_DEGREE, 2500), abs=1e-3)
    assert grid.path("node1.Moskva", "node1.Twin") == pytest.approx(
        (30 * MS_PER_DEGREE + 2 * LAN_MS, 48 * 51.84), abs=1e-3
    )
    for note in ("really are: Nowhere", "622 Mbit/s on: Twin--twin", "twin to twin-2", "parallel links"):
        assert note in grid.notes


@pytest.mark.parametrize(("flags", "hosts"), [((), 7), (("--hosts-per-site", 12), 84)])
def test_every_node_and_edge_is_kept(desk, flags, hosts):
    grid = Imported(desk, TOPOLOGIES / "zoo.gml", *flags)
    assert (grid.check()["hosts"], grid.check()["sites"], grid.check()["links"]) == (hosts, 7, 6 + 1)
    (joint,) = (link for link in grid.file["links"].values() if link.get("state") == "down")
    assert "Besancon" in joint["between"]
    assert "2 parts that are not connected" in grid.notes


@pytest.mark.parametrize(
    ("label", "mbit"),
    [
        ("STM-16", 2488.32),
        ("2 x 10GE", 20000),
        ("1-10Gbps", 1000),
        ("100 Mbps - 1 Gbps", 100),
        ("2,5 Gbit/s", 2500),
        ("1,000 Mb/s", 1000),
        ("<45Mb", 45),
        ("DS-3", 44.736),
        ("2xSTM-1", 311.04),
        ("STM-64x4", 39813.12),
        ("OC-48c x 2", 4976.64),
        ("10GEx2", 20000),
        ("GigE", 1000),
        ("10 Gigabit Ethernet", 10000),
    ],
)
def test_a_label_gives_the_bandwidth(desk, label, mbit):
    text = f'graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 LinkLabel "{label}" ] ]'
    grid = Imported(desk, saved(desk, text))
    assert grid.path("site0", "site1")[1] == pytest.approx(mbit)
    assert "from a link's label" in grid.notes


@pytest.mark.parametrize("hosts", [1, 2])
def test_shadow_gml_keeps_the_paths_between_hosts(desk, hosts):
    grid = Imported(desk, TOPOLOGIES / "shadow.gml", "--hosts-per-site", hosts)
    assert grid.path("node1.west", "node1.east") == pytest.approx(((30 + 40) / 2, 50))
    (link,) = grid.file["links"].values()
    assert (link["loss"], link["jitter"]) == ("1%", "1 ms")
    assert "two directions differ" in grid.notes
    if hosts == 2:
        assert grid.path("node1.west", "node2.west") == pytest.approx((2, 50))
        assert grid.path("node1.east", "node2.east") == pytest.approx((0.6, 1000))


def test_self_loops_give_way_to_the_latency_between_nodes(desk):
    nodes = "".join(
        f'node [ id {i} host_bandwidth_up "1 Gbit" ] edge [ source {i} target {i} latency "2 ms" ]'
        for i in range(3)
    )
    edges = "".join(
        f'edge [ source {a} target {b} latency "10 ms" jitter "9 ms" ]'
        for a, b in itertools.pairwise(range(3))
    )
    grid = Imported(desk, saved(desk, f"graph [ {nodes} {edges} ]"), "--hosts-per-site", 2)
    assert grid.path("node1.site0", "node1.site2") == pytest.approx((20, 1000))
    assert "dropped: self-loops" in grid.notes
    assert "jitter cut" in grid.notes


def test_shadow_graphml_counts_milliseconds_and_kibibytes(desk):
    grid = Imported(desk, TOPOLOGIES / "shadow.graphml")
    assert grid.path("node1.west", "node1.east") == pytest.approx((12.5, 500 * 1024 * 8 / 1e6))
    assert grid.file["links"]["west--east"]["loss"] == "0.2%"


def test_labels_stay_text(desk):
    labels = [
        'a"\njobs: {x: 1} #',
        "$<oops>",
        "all",
        "null",
        "007",
        "node1",
        "東京",
        "x" * 300,
        "x" * 301,
        "[1-9]",
        "***",
    ]
    nodes = "".join(
        f'<node id="{i}"><data key="label">{escape(label)}</data></node>' for i, label in enumerate(labels)
    )
    edges = "".join(f'<edge source="0" target="{i}"/>' for i in range(1, len(labels)))
    grid = Imported(desk, saved(desk, f"<graphml><graph>{nodes}{edges}</graph></graphml>"))
    assert list(grid.file) == ["vgrid", "sites", "links"]
    assert all(isinstance(name, str) for name in grid.file["sites"])
    assert grid.check()["sites"] == len(labels)


@pytest.mark.parametrize("name", ["clusters.xml", "zoo.gml", "shadow.graphml"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("utf-8", "\r")])
def test_encoding_line_ends_and_the_name_do_not_matter(desk, name, encoding, newline):
    text = (TOPOLOGIES / name).read_text(encoding="utf-8").replace("\n", newline)
    assert (
        Imported(desk, saved(desk, text.encode(encoding), name.upper())).text
        == Imported(desk, TOPOLOGIES / name).text
    )


def test_a_job_can_be_appended_and_crosses_a_host(desk):
    grid = Imported(desk, saved(desk, platform(LINKS, {"AB": "x", "BC": "y"}, "Floyd")))
    more = "jobs: {main: {hosts: A, run: ping -c 1 -s 16 C}}\n"
    more += "models: {cpu: fixed}\ncalibration: {core: 1 Gflop/s}\n"
    answer = desk.run(grid.text + more).out()
    # Sending the packets, and the system calls, take well under a millisecond.
    assert float(answer.split("time=")[1].split()[0]) == pytest.approx(2 * (10 + 11), abs=1)


BAD_FILES = {
    "input: the file is empty": " \n",
    "input: not SimGrid XML, GraphML or GML": b"\x1f\x8b\x08\x00",
    "input:2: not valid XML": "<platform>\n<zone></platform>",
    "input:1: the root element is html": "<html/>",
    "input:3: <host>: speed 1GHz: SimGrid has no unit GHz": in_zone('<host id="a" speed="1GHz"/>'),
    "write decimals with a point": in_zone('<host id="a" speed="1,5Gf"/>'),
    "input:3: <host>: the attribute speed is missing": in_zone('<host id="a"/>'),
    "input:5: <link_ctn>: id q: no link has this id": platform({}, {"AB": "q"}),
    "n2 is defined twice": in_zone(cluster("1-3,2")),
    "the range runs backwards": in_zone(cluster("9-1")),
    "input:3: <cluster>: past the limit of 1000000 hosts": in_zone(cluster("1-99999999999")),
    "nested deeper than the limit of 100": "<platform>"
    + "<zone>" * 100_000
    + "</zone>" * 100_000
    + "</platform>",
    "input:1: nested deeper": "graph [" + " a [" * 100_000,
    "larger than the limit of 16 MiB": "graph [" + " " * (16 << 20) + "]",
    "past the limit of 30000 sites": "graph [" + " node [ ]" * 30_001 + "]",
    "input: not valid GML": "graph [ node [ id 0 ] edge [ source 0 target 9 ] ]",
    "has no nodes": "graph [ ]",
    "5 needs a unit": 'graph [ node [ id 0 ] edge [ source 0 target 0 latency "5" ] ]',
    "longer than the limit of 64 KiB": 'graph [ label "' + "x" * 100_000 + '" ]',
    "input:2: edge site0--site0: latency soon": (
        'graph [ node [ id 0 ]\nedge [ source 0 target 0 latency "soon" ] ]'
    ),
    "input:2: an edge's target is b": (
        '<graphml><graph><node id="a"/>\n<edge source="a" target="b"/></graph></graphml>'
    ),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(desk, message):
    process = desk.vgrid("import", saved(desk, BAD_FILES[message]))
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr


@pytest.mark.parametrize(
    ("name", "count", "message"),
    [
        ("clusters.xml", 1, "is for graphs"),
        ("zoo.gml", 0, "must be from 1"),
        ("zoo.gml", 200_000, "past the limit of 1000000 hosts"),
        ("absent.gml", 1, "No such file"),
    ],
)
def test_bad_arguments_are_refused(desk, name, count, message):
    process = desk.vgrid("import", TOPOLOGIES / name, "--hosts-per-site", count)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr
