// The part of a run that the reader has chosen to see.
import { Grid, shortName } from "./grid";
import type { Connection, GridEvent, Job, Link } from "./records";

/** The hosts that a comma-separated list of names means: whole hosts or sites, or else parts of hosts' names. */
function hostsNamed(grid: Grid, text: string): string[] {
  const words = text
    .toLowerCase()
    .split(/[\s,;]+/)
    .filter(Boolean);
  if (words.length === 0) return grid.hosts.map((host) => host.name);
  return words.flatMap((word) => {
    const exact = grid.records.nodes.filter((node) =>
      [node.name, shortName(node)].some((name) => name.toLowerCase() === word),
    );
    const found =
      exact.length > 0
        ? exact.flatMap((node) => grid.hostsIn(node))
        : grid.hosts.filter((host) => host.name.toLowerCase().includes(word));
    return found.map((host) => host.name);
  });
}

/** A job's instances and the services that they connect to, with the connections and the hosts of all its work. */
function trail(grid: Grid, name: string): { jobs: Set<Job>; talks: Connection[]; hosts: Set<string> } {
  const { jobs, connections, processes } = grid.records;
  const own = new Set(jobs.filter((job) => job.name === name));
  const opened = connections.filter((one) => one.outgoing && own.has(jobs[one.job]));
  const ends = new Set(opened.map((one) => [one.host, one.port, one.peer, one.peerPort].join()));
  const served = connections
    .filter((one) => !one.outgoing && ends.has([one.peer, one.peerPort, one.host, one.port].join()))
    .map((one) => jobs[one.job]);
  const hosts = new Set([
    ...[...own, ...processes.filter((process) => own.has(jobs[process.job]))].map((life) => life.host),
    ...opened.map((one) => one.peer),
  ]);
  // What a service does with other hosts may be for anyone. Between these it is likely for this job, as in a
  // transfer between two servers.
  const from = d3.min([...own], (job) => job.start) ?? Infinity;
  const to = d3.max([...own], (job) => job.end ?? Infinity) ?? 0;
  const reached = new Set([...own, ...served]);
  const talks = connections.filter(
    (one) =>
      one.outgoing &&
      (own.has(jobs[one.job]) ||
        (reached.has(jobs[one.job]) && hosts.has(one.peer) && one.start >= from && one.start <= to)),
  );
  return { jobs: reached, talks, hosts };
}

export class Scope {
  readonly isAll: boolean;
  readonly hosts: Set<string>;
  readonly jobs: Job[];
  /** The connections of the job that is followed. */
  readonly talks: Connection[] = [];
  readonly events: GridEvent[];
  /** The hosts, and the sites around them. */
  private readonly nodes: Set<string>;

  constructor(
    private readonly grid: Grid,
    readonly filter = "",
    readonly followed = "",
  ) {
    const named = new Set(hostsNamed(grid, filter));
    this.isAll = filter.trim() === "" && followed === "";
    const working = new Set(
      grid.records.processes.filter((one) => named.has(one.host)).map((one) => one.job),
    );
    this.jobs = grid.records.jobs.filter((job) => named.has(job.host) || working.has(job.id));
    this.hosts = named;
    if (followed) {
      const { jobs, talks, hosts } = trail(grid, followed);
      this.jobs = this.jobs.filter((job) => jobs.has(job));
      this.talks = talks;
      this.hosts = new Set([...hosts].filter((host) => named.has(host)));
    }
    this.nodes = new Set([...this.hosts].flatMap((host) => grid.lineOf(host).map((node) => node.name)));
    const links = new Set(grid.records.links.filter((link) => this.hasLink(link)).map((link) => link.name));
    this.events = grid.records.events.filter((event) =>
      event.kind === "link" ? links.has(event.target) : this.hasNode(event.target),
    );
  }

  hasNode(name: string): boolean {
    return this.isAll || this.nodes.has(name) || this.grid.node(name)?.kind === "router";
  }

  /** A link inside a site counts if both its ends do, and any other if one does. */
  hasLink(link: Link): boolean {
    const ends = [link.a, link.b].map((name) => this.hasNode(name));
    return link.kind === "declared" ? ends.includes(true) : !ends.includes(false);
  }
}
