// The shapes of the map. Each is made once, and has a function that brings it to the player's time.
import { svg, update } from "../dom";
import { bytes, counted, percent, rate, seconds } from "../format";
import { isHost, shortName } from "./grid";
import { MOST_HOSTS_DRAWN, type Place } from "./layout";
import type { Player } from "./player";
import type { Connection, Link } from "./records";
import { meansAt, type Span } from "./series";

export interface Glyph {
  element: SVGElement;
  animate?: () => void;
}

const pie = d3.arc();

const abridged = (name: string): string => name.replace(/^(.{14}).{2,}$/, "$1…");

/** Dots that move along a stroke: larger and faster as more of the link is used. */
function moveDots(stroke: SVGElement, use: number, player: Player): void {
  const share = Math.min(use, 1);
  stroke.style.strokeWidth = String(use > 0 ? 2 + 5 * Math.sqrt(share) : 0);
  if (use > 0) stroke.style.strokeDashoffset = String(-player.played * (share > 0.3 ? 70 : 30));
}

/** A tooltip that is written when the pointer comes. */
function explain(element: SVGElement, text: () => string): void {
  const title = element.appendChild(svg("title"));
  element.onpointerenter = element.onfocus = () => (title.textContent = text());
}

export function nameGlyph({ node, x, y, radius, yard }: Place, player: Player): SVGTextElement {
  const hosts = player.grid.members(node).filter(isHost).length;
  const note = yard && hosts > MOST_HOSTS_DRAWN ? ` (${MOST_HOSTS_DRAWN} of ${counted(hosts, "host")})` : "";
  const where = yard
    ? { x: yard.x, y: yard.y - yard.radius, dy: "-0.4em", "font-weight": 600 }
    : { x, y: y + radius, dy: "1.1em", "font-weight": 400 };
  return svg("text", where, abridged(shortName(node)) + note);
}

export function linkNameGlyph(link: Link, a: Place, b: Place): SVGTextElement {
  const where = { class: "link-name", x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, dy: "1.1em" };
  return svg("text", where, abridged(link.name));
}

/** `inside` are the links that a closed site hides. */
export function nodeGlyph({ node, x, y, radius, yard }: Place, inside: Link[], player: Player): Glyph {
  const { grid } = player;
  const kind = node.kind !== "site" ? node.kind : yard ? "open" : "closed";
  const element = svg("g", {
    class: `node ${kind}`,
    "data-name": node.name,
    transform: `translate(${x},${y})`,
  });
  const square = { class: "body", x: -radius, y: -radius, width: 2 * radius, height: 2 * radius };
  element.append(
    kind === "open" || kind === "router" ? svg("rect", square) : svg("circle", { class: "body", r: radius }),
  );
  const hosts = yard ? [] : grid.hostsIn(node);
  if (hosts.length === 0) {
    explain(element, () => node.name);
    return { element };
  }
  const { run, jobs } = grid.records;
  const hasCulprit = run.culprit !== null && hosts.some((host) => host.name === jobs[run.culprit!].host);
  const cores = d3.sum(hosts, (host) => host.cores);
  const used = hosts.filter((host) => host.use.length > 0);
  const switched = hosts.filter((host) => grid.isSwitched("host", host.name));
  const switchedLinks = inside.filter((link) => !link.up || grid.isSwitched("link", link.name));
  const traffic = inside.flatMap((link) => [link.forth, link.back]).filter((spans) => spans.length > 0);
  const sum = (quantity: number): number => d3.sum(used, (host) => meansAt(host.use, player.time)[quantity]);
  const countDown = (): number => switched.filter((host) => grid.isHostDown(host.name, player.time)).length;
  explain(element, () => {
    const what = isHost(node) ? "" : `${counted(hosts.length, "host")}, ${countDown()} down\n`;
    if (isHost(node) && countDown() > 0) return `${node.name}\ndown`;
    const use =
      node.kind === "vm"
        ? "a virtual machine, whose cores vgrid does not see"
        : `${+sum(0).toFixed(2)} of ${counted(cores, "core")} busy, run queue ${+sum(1).toFixed(2)}`;
    return `${node.name}\n${what}${use}`;
  });
  const busy = element.appendChild(svg("path", { class: "busy" }));
  const ring =
    traffic.length > 0 ? element.appendChild(svg("circle", { class: "flow", r: radius + 5 })) : null;
  const animate = (): void => {
    const down = countDown();
    const isCut = switchedLinks.some((link) => grid.isLinkDown(link, player.time));
    update(busy, {
      d:
        used.length > 0
          ? pie({
              innerRadius: 0,
              outerRadius: radius,
              startAngle: 0,
              endAngle: (2 * Math.PI * sum(0)) / cores,
            })!
          : "",
    });
    element.classList.toggle("crowded", sum(1) > 0.05);
    element.classList.toggle("down", down === hosts.length);
    element.classList.toggle("troubled", down > 0 || isCut || (hasCulprit && player.time >= run.end));
    if (ring) moveDots(ring, (d3.max(traffic, (spans) => meansAt(spans, player.time)[0]) ?? 0) / 4, player);
  };
  return used.length + switched.length + switchedLinks.length > 0 || hasCulprit || ring
    ? { element, animate }
    : { element };
}

/** One direction of a link: dots on its right-hand side, and the queue as a bar from the sender's end. */
function lane(
  parent: SVGElement,
  link: Link,
  spans: Span[],
  from: Place,
  to: Place,
  player: Player,
): () => void {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const side = link.kind === "lan" ? 2 : 4;
  const at = (distance: number): number[] => [
    from.x + dx * distance - dy * side,
    from.y + dy * distance + dx * side,
  ];
  const [[x1, y1], [x2, y2]] = [at(from.radius), at(length - to.radius)];
  const dots = parent.appendChild(svg("line", { class: "flow", x1, y1, x2, y2 }));
  const queue = parent.appendChild(svg("line", { class: "queue", x1, y1, x2: x1, y2: y1 }));
  return () => {
    const [use = 0, , queued = 0, drops = 0] = meansAt(spans, player.time);
    moveDots(dots, use, player);
    const [x, y] = at(
      from.radius + (Math.min(queued / link.queue, 1) * (length - from.radius - to.radius)) / 2,
    );
    update(queue, { x2: x, y2: y, class: drops > 0 ? "queue dropping" : "queue" });
  };
}

export function linkGlyph(link: Link, a: Place, b: Place, player: Player): Glyph {
  const element = svg(
    "g",
    { class: `link ${link.kind}`, "data-name": link.name },
    svg("line", { class: "wire", x1: a.x, y1: a.y, x2: b.x, y2: b.y }),
  );
  const ways: [string, Span[], Place, Place][] = [
    [link.a, link.forth, a, b],
    [link.b, link.back, b, a],
  ];
  explain(element, () => {
    const lines = ways.map(([sender, spans]) => {
      const [use = 0, bits = 0, queued = 0] = meansAt(spans, player.time);
      return `from ${sender}: ${rate(bits)} (${percent(use)}), ${bytes(queued)} queued`;
    });
    const { bandwidth, latency, backBandwidth, backLatency } = player.grid.linkAt(link, player.time);
    const speeds = [
      [bandwidth, latency],
      [backBandwidth, backLatency],
    ].map(([bits, delay]) => (bits === null ? "capacity not recorded" : `${rate(bits)}, ${seconds(delay!)}`));
    const state = [...new Set(speeds)].join(", and back ");
    const down = player.grid.isLinkDown(link, player.time) ? ", down" : "";
    return [`${link.name}: ${state}${down}`, ...lines].join("\n");
  });
  const steps = ways
    .filter(([, spans]) => spans.length > 0)
    .map(([, spans, from, to]) => lane(element, link, spans, from, to, player));
  if (!link.up || player.grid.isSwitched("link", link.name))
    steps.push(() => element.classList.toggle("down", player.grid.isLinkDown(link, player.time)));
  return steps.length > 0 ? { element, animate: () => steps.forEach((step) => step()) } : { element };
}

/** An arc that shows while any of these connections is open. */
export function talkGlyph(talks: Connection[], a: Place, b: Place, player: Player): Glyph {
  const bend = 1.2 * Math.hypot(b.x - a.x, b.y - a.y);
  const element = svg("path", { class: "talk", d: `M${a.x},${a.y}A${bend},${bend} 0 0 1 ${b.x},${b.y}` });
  const isOpen = (talk: Connection): boolean =>
    talk.start <= player.time && player.time < (talk.end ?? Infinity);
  return { element, animate: () => (element.style.display = talks.some(isOpen) ? "" : "none") };
}
