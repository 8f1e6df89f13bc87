// The parts of a run's page that do not move: its outcome, its jobs in sum, and how it was made.
import { heading, hint, html, legend, table } from "../dom";
import { bytes, counted, percent, plain, seconds } from "../format";
import { ACTIVITIES, secondsSpent } from "./activities";
import type { Grid } from "./grid";
import type { Player } from "./player";
import type { Job, Records } from "./records";
import { grouped } from "../grouping";

const MOST_LINES = 200;

function notes(records: Records, kind: string): string[] {
  return records.notes.filter((note) => note.kind === kind).map((note) => note.text);
}

function list(title: string, lines: string[]): HTMLElement[] {
  if (lines.length === 0) return [];
  const items = lines.slice(0, MOST_LINES).map((line) => html("li", {}, line));
  const details = html(
    "details",
    {},
    html("summary", {}, `${title} (${lines.length})`),
    html("ul", {}, ...items),
  );
  details.open = lines.length <= 6;
  return [details];
}

export function outcome(records: Records): HTMLElement[] {
  const { run, jobs, metrics } = records;
  const own = jobs.filter((job) => job.kind === "job");
  const ended = own.filter((job) => job.end !== null).length;
  const values = metrics.map(
    ({ name, value, unit }) => `${name}: ${value === null ? "no value" : `${plain(value)} ${unit}`}`,
  );
  return heading(
    run.name,
    run.status === "ok",
    html("strong", {}, run.status),
    ` ${seconds(run.end)} of virtual time in ${seconds(+run.wall.toPrecision(3))}. ${d3.format(",")(ended)} of ${counted(own.length, "job")} ended.`,
    ...(run.reason ? [html("p", { class: "bad" }, run.reason)] : []),
    ...(run.lastWords ? [html("pre", {}, `Its last output:\n${run.lastWords}`)] : []),
    ...(values.length > 0 ? [html("p", { id: "metrics" }, values.join(" · "))] : []),
    ...notes(records, "uncertain").map((text) => html("p", { class: "uncertain" }, text)),
    ...list("Who was waiting for what", notes(records, "waiting")),
    ...list("Warnings", notes(records, "warning")),
  );
}

function shares(instances: Job[], grid: Grid): HTMLElement | string {
  const spent = instances.map((job) => secondsSpent(job, grid));
  const sums = ACTIVITIES.map((_, i) => d3.sum(spent, (one) => one?.[i]));
  const whole = d3.sum(sums);
  if (whole === 0) return "";
  const title = sums.map((sum, i) => `${ACTIVITIES[i][0]}: ${percent(sum / whole)}`).join("\n");
  return html(
    "div",
    { class: "shares", title },
    ...sums.map((sum, i) => html("i", { style: `flex: ${sum / whole}; background: ${ACTIVITIES[i][1]}` })),
  );
}

function jobTable(jobs: Job[], grid: Grid): HTMLElement {
  const rows = [...grouped(jobs, (job) => job.name)].slice(0, MOST_LINES).map(([name, all]) => {
    const start = d3.min(all, (job) => job.start);
    const end = d3.max(all, (job) => job.end ?? Infinity)!;
    const hasEnded = start !== undefined && end < Infinity;
    const exit = d3.max(all, (job) => job.exit);
    return [
      name,
      all[0].kind,
      all.length === 1 ? all[0].host : counted(all.length, "instance"),
      start === undefined ? "never" : seconds(start),
      hasEnded ? seconds(end - start) : "",
      String(exit ?? ""),
      shares(all, grid),
    ];
  });
  return table("jobs", ["name", "kind", "where", "start", "took", "exit", "time"], rows);
}

export function jobsInSum(player: Player): HTMLElement[] {
  const place = html("div");
  player.on(["scope"], () => place.replaceChildren(jobTable(player.scope.jobs, player.grid)));
  return [html("h2", {}, "Where the time went"), legend(ACTIVITIES), place];
}

export function provenance(records: Records): HTMLElement[] {
  const { run, workers, programs } = records;
  const repeats = run.repeatable
    ? "It is repeatable"
    : `It is not repeatable (${notes(records, "not_repeatable").join("; ")})`;
  const costs = workers.map((one) => [
    one.machine,
    `${one.processor}, Linux ${one.kernel}`,
    `${(one.flopRate / 1e9).toFixed(2)} Gflop/s`,
    ...[one.wall, one.own, one.guests, one.wait].map((time) => `${time.toFixed(2)} s`),
    bytes(one.memory),
  ]);
  return [
    html("h2", {}, "How it was made"),
    html(
      "p",
      {},
      `vgrid ${run.version}, cpu: ${run.cpu}, network: ${run.network}, seed ${run.seed}. ${repeats}, and its fingerprint is ${run.fingerprint}.`,
    ),
    table(
      "workers",
      ["worker on", "machine", "calibration", "real time", "vgrid's CPU", "guests' CPU", "waiting", "memory"],
      costs,
    ),
    html(
      "details",
      {},
      html("summary", {}, `${counted(programs.length, "program")}, with their XXH128 hashes`),
      table(
        "programs",
        ["path", "hash"],
        programs.map(({ path, hash }) => [path, hash]),
      ),
    ),
    hint("All these numbers are in results.sqlite, beside this page."),
  ];
}
