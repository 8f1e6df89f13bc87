// The parts of a run's page that do not move: its outcome, its jobs in sum, and how it was made.
import { type Content, heading, hint, html, legend, table } from "../dom";
import { bytes, counted, percent, plain, seconds } from "../format";
import { ACTIVITIES, secondsSpent } from "./activities";
import { consumptionColumns } from "./consumption";
import type { Grid } from "./grid";
import type { Player } from "./player";
import type { Job, Records } from "./records";
import { grouped } from "../grouping";

const MOST_LINES = 200;
const FEW_NAMES = 3;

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

function origin({ sweep, settings, repeat }: NonNullable<Records["origin"]>): HTMLElement {
  const back = html("a", { href: "../../../report.html" }, `the sweep ${sweep}`);
  return html(
    "p",
    { id: "origin" },
    `This is repeat ${repeat}${settings.length > 0 ? ` with ${settings.join(", ")}` : ""} of `,
    back,
    ".",
  );
}

export function outcome(records: Records): HTMLElement[] {
  const { run, jobs, metrics } = records;
  const own = jobs.filter((job) => job.kind === "job");
  const ended = own.filter((job) => job.end !== null).length;
  const values = metrics.map(
    ({ name, value, unit }) => `${name}: ${value === null ? "no value" : `${plain(value)} ${unit}`}`,
  );
  values.push(...consumptionColumns(run).map(([head, text]) => `${head}: ${text([run])}`));
  return heading(
    run.name,
    run.status === "ok",
    html("strong", {}, run.status),
    ` ${seconds(run.end)} of virtual time in ${seconds(+run.wall.toPrecision(3))}. ${d3.format(",")(ended)} of ${counted(own.length, "job")} ended.`,
    ...(records.origin ? [origin(records.origin)] : []),
    ...(run.reason ? [html("p", { class: "bad" }, run.reason)] : []),
    ...(run.lastWords ? [html("pre", {}, `Its last output:\n${run.lastWords}`)] : []),
    ...(values.length > 0 ? [html("p", { id: "metrics" }, values.join(" · "))] : []),
    ...notes(records, "uncertain").map((text) => html("p", { class: "uncertain" }, text)),
    ...list("Who was waiting for what", notes(records, "waiting")),
    ...list("Warnings", notes(records, "warning")),
  );
}

function shares(instances: Job[], grid: Grid): Content[] {
  const spent = instances.map((job) => secondsSpent(job, grid));
  const sums = ACTIVITIES.map((_, i) => d3.sum(spent, (one) => one?.[i]));
  const whole = d3.sum(sums);
  if (whole === 0) return ["", ""];
  const title = sums.map((sum, i) => `${ACTIVITIES[i][0]}: ${percent(sum / whole)}`).join("\n");
  const bars = sums.map((sum, i) =>
    html("i", { style: `flex: ${sum / whole}; background: ${ACTIVITIES[i][1]}` }),
  );
  const words = d3
    .range(sums.length)
    .filter((i) => sums[i] / whole >= 0.005)
    .sort((a, b) => sums[b] - sums[a])
    .map((i) => `${percent(sums[i] / whole)} ${ACTIVITIES[i][0]}`);
  return [
    html("div", { class: "shares", title }, ...bars),
    html("span", { class: "hint" }, words.join(", ")),
  ];
}

function jobTable(id: string, jobs: Job[], grid: Grid): HTMLElement {
  const columns = consumptionColumns(grid.records.run);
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
      ...columns.map(([, text]) => text(all)),
      ...shares(all, grid),
    ];
  });
  return table(
    id,
    ["name", "kind", "where", "start", "took", "exit", ...columns.map(([head]) => head), "time", ""],
    rows,
  );
}

export function jobsInSum(player: Player): HTMLElement[] {
  const place = html("div");
  player.on(["scope"], () => {
    const { scope, grid } = player;
    // The user's own jobs come first, and the many of components are tucked away.
    const isOwn = (job: Job): boolean => job.kind === "job" && !job.provisions;
    const own = scope.jobs.filter(isOwn);
    const others = scope.jobs.filter((job) => !isOwn(job));
    const names = new Set(others.map((job) => job.name)).size;
    if (own.length === 0 || names <= FEW_NAMES)
      return place.replaceChildren(jobTable("jobs", [...own, ...others], grid));
    const summary = html("summary", {}, `Services, and jobs that provision hosts (${names})`);
    place.replaceChildren(
      jobTable("jobs", own, grid),
      html("details", {}, summary, jobTable("other-jobs", others, grid)),
    );
  });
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
