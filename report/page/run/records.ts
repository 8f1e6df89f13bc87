// A run, as page.sql gives it. Times are virtual seconds.
import type { Span } from "./series";

export interface Consumer {
  /** Null for a site or a router. */
  joules: number | null;
  cost: number | null;
}

export interface GridNode extends Consumer {
  name: string;
  kind: "site" | "router" | "host" | "vm";
  site: string | null;
  cores: number | null;
  /** Busy cores, and the run queue. */
  use: Span[];
}

export interface Link extends Consumer {
  name: string;
  kind: "lan" | "uplink" | "declared" | "fabric" | "backplane";
  a: string;
  b: string;
  bandwidth: number;
  latency: number;
  backBandwidth: number;
  backLatency: number;
  queue: number;
  up: number;
  /** From a, and from b: the share in use, bits per second, queued bytes, and drops. */
  forth: Span[];
  back: Span[];
}

export interface Disk {
  host: string;
  mount: string;
  /** The share in use, the bytes read and written in a second, and the requests in progress. */
  use: Span[];
}

/** What one server has done for a shared file system. It is in use while a request waits for its disk. */
export interface FileSystem extends Omit<Disk, "mount"> {
  name: string;
}

export interface Life {
  /** A process that a service has started for a job may be on another host than the job. */
  host: string;
  start: number | null;
  end: number | null;
  exit: number | null;
  /** Seconds of computing, and of waiting for a core, the disk and the network. Null inside a virtual machine. */
  spent: (number | null)[];
  /** The shares of those four. */
  activity: Span[];
}

export interface Job extends Life, Consumer {
  id: number;
  name: string;
  kind: "job" | "service";
  provisions: number;
  ready: number | null;
}

export interface Process extends Life {
  job: number;
  pid: number;
  command: string;
}

export interface Connection {
  job: number;
  outgoing: number;
  host: string;
  port: number;
  peer: string;
  peerPort: number;
  start: number;
  end: number | null;
  sent: number;
  received: number;
  error: string | null;
}

export interface GridEvent {
  time: number;
  kind: "link" | "host" | "site";
  target: string;
  change: string;
  up: number | null;
}

/** What a link has from that time on. Null from where its changes were too many to record. */
export interface LinkChange {
  link: string;
  time: number;
  bandwidth: number | null;
  latency: number | null;
  backBandwidth: number | null;
  backLatency: number | null;
}

export interface Blocked {
  place: string;
  reason: "firewall" | "nat" | "no state" | "host filter";
  protocol: string;
  source: string;
  destination: string;
  port: number | null;
  first: number;
  last: number;
  packets: number;
}

export interface Records {
  /** For a run of a sweep. */
  origin?: { sweep: string; settings: string[]; repeat: string };
  run: Consumer & {
    name: string;
    seed: string;
    status: string;
    reason: string | null;
    culprit: number | null;
    lastWords: string | null;
    end: number;
    wall: number;
    fingerprint: string;
    repeatable: number;
    version: string;
    cpu: string;
    network: string;
    processes: number;
    connections: number;
  };
  notes: { kind: "waiting" | "warning" | "not_repeatable"; text: string }[];
  metrics: { name: string; value: number | null; unit: string }[];
  programs: { path: string; hash: string }[];
  workers: {
    machine: string;
    processor: string;
    kernel: string;
    flopRate: number;
    wall: number;
    own: number;
    guests: number;
    wait: number;
    memory: number;
    events: number;
  }[];
  nodes: GridNode[];
  links: Link[];
  disks: Disk[];
  fileSystems: FileSystem[];
  events: GridEvent[];
  linkChanges: LinkChange[];
  blocked: Blocked[];
  /** In the order of their ids. */
  jobs: Job[];
  processes: Process[];
  connections: Connection[];
}

/** Turns the whole numbers in which series arrive into seconds and plain means. */
export function unpackSeries({ nodes, links, disks, fileSystems, jobs, processes }: Records): void {
  const all = [
    [...nodes, ...disks, ...fileSystems].map((one) => one.use),
    links.flatMap((link) => [link.forth, link.back]),
    [...jobs, ...processes].map((life) => life.activity),
  ];
  for (const span of all.flat(2)) span.forEach((whole, i) => (span[i] = whole / (i < 2 ? 1e9 : 1e4)));
}
