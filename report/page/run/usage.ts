// The use of cores, links and disks: over time, and the busiest of each.
import { hint, html, legend, svg, table } from "../dom";
import { bytes, counted, percent, plain, rate, seconds } from "../format";
import type { Player } from "./player";
import type { Link } from "./records";
import { integral, peaks, type Span } from "./series";
import { EVENT_COLOURS, NAMES_WIDTH, TimeAxis } from "./time_axis";

const STRIP_HEIGHT = 46;
const LINKS_CHARTED = 4;
const ROWS = 10;

interface Direction {
  link: Link;
  sender: string;
  spans: Span[];
  /** The seconds for which its traffic would fill it. */
  busy: number;
}

function busiestDirections({ grid, scope, end }: Player): Direction[] {
  const links = grid.records.links.filter((link) => scope.hasLink(link));
  return links
    .flatMap((link) => [
      { link, sender: link.a, spans: link.forth },
      { link, sender: link.b, spans: link.back },
    ])
    .filter(({ spans }) => spans.length > 0)
    .map((one) => ({ ...one, busy: integral(one.spans, 0, end) }))
    .sort((a, b) => b.busy - a.busy)
    .slice(0, ROWS);
}

/** A disk, or one server's part of a shared file system. */
interface Store {
  host: string;
  name: string;
  use: Span[];
}

function busiestStores({ grid, scope, end }: Player): [kind: string, stores: Store[]][] {
  const { disks, fileSystems } = grid.records;
  const busiestOf = (stores: Store[], weigh: (use: Span[]) => number): Store[] =>
    stores
      .filter((store) => scope.hosts.has(store.host))
      .sort((a, b) => weigh(b.use) - weigh(a.use))
      .slice(0, ROWS);
  return [
    [
      "disk",
      busiestOf(
        disks.map((disk) => ({ ...disk, name: disk.mount })),
        (use) => integral(use, 0, end),
      ),
    ],
    ["file system", busiestOf(fileSystems, (use) => integral(use, 1) + integral(use, 2))],
  ];
}

function storeTable(kind: string, stores: Store[], end: number): HTMLElement {
  const rows = stores.map(({ host, name, use }) => [
    host,
    name,
    percent(integral(use, 0, end) / end),
    bytes(integral(use, 1)),
    bytes(integral(use, 2)),
  ]);
  const heads = kind === "disk" ? ["host", kind, "mean use"] : ["server", kind, "waits for its disk"];
  return html(
    "div",
    {},
    html("h3", {}, `The busiest ${kind}s`),
    table(`busiest-${kind.replace(" ", "-")}s`, [...heads, "read", "written"], rows),
  );
}

/** A chart with an area, and a line on a scale of its own. */
function strip(
  title: string,
  describe: (area: number, line: number) => string,
  area: number[],
  line: number[],
  colour: string,
  marks: number[] = [],
): HTMLElement {
  const tops = [area, line].map((values) => d3.max(values) ?? 0);
  const y = (peak: number) => (value: number) =>
    STRIP_HEIGHT - (peak > 0 ? (value / peak) * (STRIP_HEIGHT - 7) : 0);
  const picture = svg("svg", { width: area.length, height: STRIP_HEIGHT, style: "flex: none" });
  picture.append(
    svg("path", {
      fill: colour,
      d: d3
        .area<number>()
        .x((_, i) => i)
        .y0(STRIP_HEIGHT)
        .y1(y(tops[0]))(area)!,
    }),
  );
  if (tops[1] > 0)
    picture.append(
      svg("path", {
        fill: "none",
        stroke: "var(--queue)",
        "stroke-width": 1.5,
        d: d3
          .line<number>()
          .x((_, i) => i)
          .y(y(tops[1]))(line)!,
      }),
    );
  picture.append(
    svg("path", {
      stroke: "var(--bad)",
      d: marks.map((mark, i) => (mark > 0 ? `M${i + 0.5},0v5` : "")).join(""),
    }),
  );
  return html(
    "div",
    { class: "strip" },
    html("div", { title }, title, hint(describe(tops[0], tops[1]))),
    picture,
  );
}

function strips(player: Player, directions: Direction[], width: number): HTMLElement[] {
  const hosts = player.grid.hosts.filter((host) => player.scope.hosts.has(host.name));
  const highest = (all: Span[][], quantity: number): number[] => peaks(all, quantity, player.scale, width);
  const uses = hosts.map((host) => host.use);
  const cores = strip(
    `All ${counted(
      d3.sum(hosts, (host) => host.cores),
      "core",
    )}`,
    (busy, queue) => `peaks: ${+busy.toFixed(2)} busy, run queue ${+queue.toFixed(2)}`,
    highest(uses, 0),
    highest(uses, 1),
    "var(--core)",
  );
  const links = directions.slice(0, LINKS_CHARTED).map(({ link, sender, spans }) =>
    strip(
      `${link.name} from ${sender}`,
      (bits, queue) => `peaks: ${rate(bits)}, queue ${bytes(queue)}`,
      highest([spans], 1),
      // Less than a packet would only look like a queue.
      highest([spans], 2).map((queued) => (queued < 1500 ? 0 : queued)),
      "#6fcdb2",
      highest([spans], 3),
    ),
  );
  const disks = busiestStores(player).flatMap(([kind, stores]) =>
    stores
      .slice(0, LINKS_CHARTED)
      .map(({ host, name, use }) =>
        strip(
          `${kind} ${name} of ${host}`,
          (moved, requests) => `peaks: ${bytes(moved)}/s, ${+requests.toFixed(1)} requests`,
          highest([use.map(([start, end, , read, written]) => [start, end, read + written])], 0),
          highest([use], 3),
          "#6fcdb2",
        ),
      ),
  );
  return [cores, ...links, ...disks];
}

function busiest({ grid, scope, end }: Player, directions: Direction[]): HTMLElement[] {
  const links = directions.map(({ link, sender, spans, busy }) => [
    link.name,
    sender,
    percent(busy / end),
    bytes(integral(spans, 1) / 8),
    bytes(d3.max(spans, (span) => span[4])!),
    plain(Math.round(d3.sum(spans, (span) => span[5]))),
  ]);
  const hosts = grid.hosts
    .filter((host) => host.use.length > 0 && scope.hosts.has(host.name))
    .map((host) => ({ host, busy: integral(host.use, 0, end) }))
    .sort((a, b) => b.busy / b.host.cores! - a.busy / a.host.cores!)
    .slice(0, ROWS)
    .map(({ host, busy }) => [
      host.name,
      String(host.cores),
      percent(busy / host.cores! / end),
      seconds(busy),
      seconds(integral(host.use, 1, end)),
    ]);
  return [
    html(
      "div",
      {},
      html("h3", {}, "The busiest links"),
      table("busiest-links", ["link", "from", "mean use", "carried", "peak queue", "drops"], links),
    ),
    html(
      "div",
      {},
      html("h3", {}, "The busiest hosts"),
      table("busiest-hosts", ["host", "cores", "mean use", "core time", "waits for a core"], hosts),
    ),
  ];
}

export function showUsage(parent: HTMLElement, player: Player): void {
  const { disks, fileSystems } = player.grid.records;
  parent.append(
    html("h2", {}, disks.length + fileSystems.length > 0 ? "Cores, links and storage" : "Cores and links"),
    legend([
      ["busy cores", "var(--core)"],
      ["traffic", "#6fcdb2"],
      ["queue", "var(--queue)"],
      ["drops", "var(--bad)"],
      ...EVENT_COLOURS,
    ]),
  );
  const charts = html("div", { id: "usage" });
  const axis = new TimeAxis(parent, charts, player);
  const tables = parent.appendChild(html("div", { class: "side-by-side" }));
  let directions: Direction[] = [];
  player.on(["scope"], () => {
    directions = busiestDirections(player);
    const inUse = busiestStores(player).filter(([, stores]) => stores.length > 0);
    tables.replaceChildren(
      ...busiest(player, directions),
      ...inUse.map(([kind, stores]) => storeTable(kind, stores, player.end)),
    );
  });
  player.on(["scope", "period"], () =>
    charts.replaceChildren(...strips(player, directions, axis.edges[1] - NAMES_WIDTH)),
  );
}
