// The part of a run that the reader has chosen to see.
import { Grid, shortName } from "./grid";
import type { Connection, Job, Link } from "./records";
import { grouped } from "../grouping";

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

/** A job's instances, and all that they reach by the connections that are opened while they run. */
function trail(grid: Grid, name: string): { jobs: Set<Job>; talks: Connection[] } {
  const { jobs, connections } = grid.records;
  const own = jobs.filter((job) => job.name === name);
  const from = d3.min(own, (job) => job.start) ?? Infinity;
  const to = d3.max(own, (job) => job.end ?? Infinity) ?? 0;
  const during = connections.filter((one) => one.start >= from && one.start <= to);
  const opened = grouped(
    during.filter((one) => one.outgoing),
    (one) => one.job,
  );
  const accepted = grouped(
    during.filter((one) => !one.outgoing),
    (one) => [one.peer, one.peerPort, one.host, one.port].join(),
  );
  const reached = new Set(own);
  const talks: Connection[] = [];
  for (const job of reached) {
    for (const talk of opened.get(job.id) ?? []) {
      talks.push(talk);
      for (const end of accepted.get([talk.host, talk.port, talk.peer, talk.peerPort].join()) ?? [])
        reached.add(jobs[end.job]);
    }
  }
  return { jobs: reached, talks };
}

export class Scope {
  readonly isAll: boolean;
  readonly hosts: Set<string>;
  readonly jobs: Job[];
  /** The connections of the job that is followed. */
  readonly talks: Connection[] = [];
  /** The hosts, and the sites around them. */
  private readonly nodes: Set<string>;

  constructor(
    private readonly grid: Grid,
    readonly filter = "",
    readonly followed = "",
  ) {
    const named = new Set(hostsNamed(grid, filter));
    this.isAll = filter.trim() === "" && followed === "";
    this.jobs = grid.records.jobs.filter((job) => named.has(job.host));
    this.hosts = named;
    if (followed) {
      const { jobs, talks } = trail(grid, followed);
      this.jobs = this.jobs.filter((job) => jobs.has(job));
      this.talks = talks;
      this.hosts = new Set([
        ...this.jobs.map((job) => job.host),
        ...talks.map((talk) => talk.peer).filter((peer) => named.has(peer)),
      ]);
    }
    this.nodes = new Set([...this.hosts].flatMap((host) => grid.lineOf(host).map((node) => node.name)));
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
