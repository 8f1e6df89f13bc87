// Places the grid's nodes. A closed site is one disc. An open one has its switch in the middle, its hosts in
// rings around that, and its inner sites and the other switches of its fabric beyond. A force simulation places the outermost sites and the routers.
import type { SimulationNodeDatum } from "d3";
import { grouped } from "../grouping";
import { Grid, isHost } from "./grid";
import type { GridNode } from "./records";

export interface Place {
  node: GridNode;
  x: number;
  y: number;
  /** Of the node itself. */
  radius: number;
  /** The room that it has for its name. */
  room: number;
  /** For an open site, the circle around all of it. */
  yard?: { x: number; y: number; radius: number };
}

/** Places about their common middle. The first is the site's own. */
interface Cluster {
  x: number;
  y: number;
  r: number;
  places: Place[];
}

/** An outermost site or a router, for the forces. */
type Body = SimulationNodeDatum & { node: GridNode; r: number };

/** Of a larger site, the hosts that ran something come first. */
export const MOST_HOSTS_DRAWN = 2000;
const GAP = 26;

function moved({ x, y, places }: Cluster): Place[] {
  return places.map((place) => ({
    ...place,
    x: place.x + x,
    y: place.y + y,
    yard: place.yard && { ...place.yard, x: place.yard.x + x, y: place.yard.y + y },
  }));
}

function hub(site: GridNode, hosts: GridNode[]): Cluster {
  const [radius, room] = hosts.length <= 12 ? [11, 54] : [8, 21];
  const places: Place[] = [{ node: site, x: 0, y: 0, radius: 5, room: 0 }];
  let ring = hosts.length <= 12 ? Math.max((room * hosts.length) / (2 * Math.PI), room) - room : room;
  for (let done = 0; done < hosts.length; ) {
    ring += room;
    const count = Math.min(Math.ceil((2 * Math.PI * ring) / room), hosts.length - done);
    for (let i = 0; i < count; ++i) {
      // Links to other sites tend to run sideways, so the first host goes on top.
      const angle = (2 * Math.PI * i) / count - Math.PI / 2 + (count % 4 === 0 ? Math.PI / count : 0);
      places.push({
        node: hosts[done++],
        x: ring * Math.cos(angle),
        y: ring * Math.sin(angle),
        radius,
        room,
      });
    }
  }
  return { x: 0, y: 0, r: hosts.length > 0 ? ring + room / 2 : GAP / 2, places };
}

function arrangeAround(middle: Cluster, inner: Cluster[]): void {
  if (inner.length > 16) {
    const padded = d3.packSiblings(
      [middle, ...inner].map((cluster) => ({ cluster, r: cluster.r + GAP / 2 })),
    );
    for (const { cluster, x, y } of padded) Object.assign(cluster, { x, y });
    return;
  }
  const around = d3.sum(inner, (cluster) => 2 * cluster.r + GAP);
  let passed = 0;
  for (const cluster of inner) {
    const angle = (2 * Math.PI * (passed + cluster.r)) / around;
    const distance = Math.max(middle.r + cluster.r + GAP, inner.length > 2 ? around / 5.4 : 0);
    Object.assign(cluster, { x: distance * Math.cos(angle), y: distance * Math.sin(angle) });
    passed += 2 * cluster.r + GAP;
  }
}

export class Layout {
  private readonly bodies: Body[];
  private readonly ties: { source: number; target: number }[];
  /** The switch of each host. */
  private readonly switches: Map<string, string>;

  constructor(private readonly grid: Grid) {
    this.switches = new Map(
      grid.records.links.filter((link) => link.kind === "lan").map((link) => [link.a, link.b]),
    );
    this.bodies = grid.members(null).map((node) => ({ node, r: 0 }));
    const numbers = new Map(this.bodies.map((body, i) => [body.node, i]));
    const outermost = (name: string): number => numbers.get(grid.lineOf(name)[0])!;
    this.ties = grid.records.links
      .filter((link) => link.kind === "declared")
      .map((link) => ({ source: outermost(link.a), target: outermost(link.b) }))
      .filter((tie) => tie.source !== tie.target);
    this.startAsTree();
  }

  /** Starts from the last arrangement, so that the picture stays familiar. */
  arrange(open: Set<GridNode>): Place[] {
    const clusters = this.bodies.map((body) => this.cluster(body.node, open));
    this.bodies.forEach((body, i) => (body.r = clusters[i].r));
    const reach = (tie: { source: { r: number }; target: { r: number } }): number =>
      tie.source.r + tie.target.r + 3 * GAP;
    const ticks = Math.round(Math.min(Math.max(40000 / this.bodies.length, 3), 300));
    d3.forceSimulation(this.bodies)
      .alphaDecay(1 - 0.001 ** (1 / ticks))
      .force(
        "links",
        d3
          .forceLink(
            this.ties.map((tie) => ({ source: this.bodies[tie.source], target: this.bodies[tie.target] })),
          )
          .distance(reach),
      )
      .force(
        "apart",
        d3.forceManyBody<Body>().strength((body) => -250 - 6 * body.r),
      )
      .force("clear", d3.forceCollide<Body>((body) => body.r + GAP).iterations(2))
      .force("flat", d3.forceY().strength(0.06))
      .stop()
      .tick(ticks);
    return clusters.flatMap((cluster, i) =>
      moved({ ...cluster, x: this.bodies[i].x!, y: this.bodies[i].y! }),
    );
  }

  /** Forces cannot undo crossings, so they start from a spanning tree, drawn in rings. */
  private startAsTree(): void {
    const neighbours = this.bodies.map((): number[] => []);
    for (const { source, target } of this.ties) {
      neighbours[source].push(target);
      neighbours[target].push(source);
    }
    const root = d3.scan(neighbours, (a, b) => b.length - a.length) ?? 0;
    const seen = new Set([root]);
    const children = this.bodies.map((): number[] => []);
    for (const parent of seen) {
      for (const next of neighbours[parent])
        if (!seen.has(next) && seen.add(next)) children[parent].push(next);
    }
    const tree = d3
      .tree<number>()
      .size([2 * Math.PI, 1])
      .separation(() => 1)(d3.hierarchy(root, (number) => children[number]));
    for (const { data, depth, x } of tree.descendants())
      Object.assign(this.bodies[data], {
        x: -150 * depth * Math.cos(x),
        y: 150 * depth * Math.sin(x) + (data % 3),
      });
  }

  private cluster(node: GridNode, open: Set<GridNode>): Cluster {
    if (!open.has(node)) {
      const radius =
        node.kind === "router"
          ? 6
          : 9 + 1.8 * Math.sqrt(Math.min(this.grid.hostsIn(node).length, MOST_HOSTS_DRAWN));
      return {
        x: 0,
        y: 0,
        r: radius + 8,
        places: [{ node, x: 0, y: 0, radius, room: 2 * radius + 2 * GAP }],
      };
    }
    const members = this.grid.members(node);
    let hosts = members.filter(isHost);
    if (hosts.length > MOST_HOSTS_DRAWN)
      hosts = hosts.sort((a, b) => b.use.length - a.use.length).slice(0, MOST_HOSTS_DRAWN);
    const bySwitch = grouped(hosts, (host) => this.switches.get(host.name));
    const around = (middle: GridNode): Cluster => hub(middle, bySwitch.get(middle.name) ?? []);
    const parts = [
      around(node),
      ...members.filter((member) => member.kind === "router").map(around),
      ...members.filter((member) => member.kind === "site").map((site) => this.cluster(site, open)),
    ];
    arrangeAround(parts[0], parts.slice(1));
    const { x, y, r } = d3.packEnclose(parts);
    const places = parts.flatMap(moved);
    Object.assign(places[0], { yard: { x, y, radius: r + 14 }, room: 2 * r });
    return { x: 0, y: 0, r: r + 14, places: moved({ x: -x, y: -y, r, places }) };
  }
}
