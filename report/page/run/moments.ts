// The events of a run that the player can step through.
import type { Records } from "./records";
import type { Scope } from "./scope";
import { grouped } from "../grouping";

export interface Moment {
  time: number;
  text: string;
}

function merged(moments: Moment[]): Moment[] {
  const atOnce = [...grouped(moments, (moment) => moment.time)].sort((a, b) => a[0] - b[0]);
  return atOnce.map(([time, all]) => ({
    time,
    text:
      all
        .slice(0, 2)
        .map((one) => one.text)
        .join("; ") + (all.length > 2 ? `; and ${all.length - 2} more` : ""),
  }));
}

/** In order of time, one for each instant. The `main` ones leave out connections, and all but a job's first start and last end. */
export function momentsOf(records: Records, scope: Scope): { all: Moment[]; main: Moment[] } {
  const { run } = records;
  const ofGrid = scope.events.map((event) => ({
    time: event.time,
    text: `${event.kind} ${event.target}: ${event.change}`,
  }));
  ofGrid.push({ time: run.end, text: `the run ends: ${run.status}` });
  const all = [...ofGrid];
  const main = [...ofGrid];
  const add = (list: Moment[], time: number | null | undefined, text: string): void => {
    if (typeof time === "number" && time <= run.end) list.push({ time, text });
  };
  for (const job of scope.jobs) {
    add(all, job.start, `${job.name} starts on ${job.host}`);
    add(all, job.ready, `${job.name} is ready on ${job.host}`);
    add(all, job.end, `${job.name} ends on ${job.host}` + (job.exit ? ` with status ${job.exit}` : ""));
  }
  for (const [name, jobs] of grouped(scope.jobs, (job) => job.name)) {
    add(
      main,
      d3.min(jobs, (job) => job.start),
      `${name} starts`,
    );
    add(
      main,
      d3.max(jobs, (job) => job.end ?? Infinity),
      `${name} ends`,
    );
  }
  const talks = scope.followed
    ? scope.talks
    : records.connections.filter(
        (one) => one.outgoing && (scope.hosts.has(one.host) || scope.hosts.has(one.peer)),
      );
  for (const talk of talks) {
    const target = `${talk.peer}:${talk.peerPort}`;
    add(all, talk.start, `${talk.host} connects to ${target}`);
    add(
      all,
      talk.end,
      `${talk.host}'s connection to ${target} ` + (talk.error ? `fails with ${talk.error}` : "closes"),
    );
  }
  return { all: merged(all), main: merged(main) };
}
