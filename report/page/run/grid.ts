// Look-ups in a run's grid.
import type { GridEvent, GridNode, Link, LinkChange, Records } from "./records";
import { grouped } from "../grouping";
import { type Period } from "./series";

export const isHost = (node: GridNode): boolean => node.cores !== null;
export const shortName = (node: GridNode): string =>
  node.site ? node.name.slice(0, -node.site.length - 1) : node.name;

const byTime = d3.bisector((event: { time: number }) => event.time);

export class Grid {
  readonly hosts: GridNode[];
  private readonly byName: Map<string, GridNode>;
  private readonly bySite: Map<string | null, GridNode[]>;
  private readonly switchings: Map<string, GridEvent[]>;
  private readonly linkChanges: Map<string, LinkChange[]>;

  constructor(readonly records: Records) {
    this.hosts = records.nodes.filter(isHost);
    this.byName = new Map(records.nodes.map((node) => [node.name, node]));
    this.bySite = grouped(records.nodes, (node) => node.site);
    this.linkChanges = grouped(records.linkChanges, (change) => change.link);
    this.switchings = grouped(
      records.events.filter((event) => event.up !== null),
      (event) => `${event.kind} ${event.target}`,
    );
  }

  node(name: string): GridNode | undefined {
    return this.byName.get(name);
  }

  /** The hosts, sites and fabric's switches directly in a site. With none, the outermost sites and the routers. */
  members(site: GridNode | null): GridNode[] {
    return this.bySite.get(site && site.name) ?? [];
  }

  hostsIn(node: GridNode): GridNode[] {
    return isHost(node) ? [node] : this.members(node).flatMap((member) => this.hostsIn(member));
  }

  /** The sites around a node, the outermost first, and then itself. */
  lineOf(name: string): GridNode[] {
    const node = this.node(name);
    return !node ? [] : node.site === null ? [node] : [...this.lineOf(node.site), node];
  }

  /** Whether an event ever takes it up or down. */
  isSwitched(kind: GridEvent["kind"], name: string): boolean {
    return this.switchings.has(`${kind} ${name}`);
  }

  isHostDown(name: string, time: number): boolean {
    return this.stateAt(`host ${name}`, time) === 0;
  }

  isLinkDown(link: Link, time: number): boolean {
    return (this.stateAt(`link ${link.name}`, time) ?? link.up) === 0;
  }

  linkAt(link: Link, time: number): Omit<LinkChange, "link" | "time"> {
    const changes = this.linkChanges.get(link.name) ?? [];
    return changes[byTime.right(changes, time) - 1] ?? link;
  }

  /** When a host is down. */
  outages(name: string): Period[] {
    const events = this.switchings.get(`host ${name}`) ?? [];
    return events.flatMap((event, i): Period[] =>
      event.up ? [] : [[event.time, events[i + 1]?.time ?? Infinity]],
    );
  }

  private stateAt(key: string, time: number): number | null {
    const events = this.switchings.get(key);
    return events?.[byTime.right(events, time) - 1]?.up ?? null;
  }
}
