// A sweep's page.
import { button, choice, type Content, download, heading, hint, html, table } from "../dom";
import { counted, withMargin } from "../format";
import { grouped } from "../grouping";
import { type Scales, usualScales } from "./axes";
import { csvOf, type Mark, nameOf, type Plot, plotsOf, titleOf, tradeOff } from "./curves";
import type { Point, Sweep } from "./data";
import { figure } from "./figure";

const MOST_FAILURES = 20;

function linkTo(run: Point["runs"][number], text: string): HTMLElement {
  const attributes = { title: `${run.status}, seed ${run.seed}`, class: run.status === "ok" ? "" : "bad" };
  return run.page
    ? html("a", { ...attributes, href: `./${run.page}` }, text)
    : html("span", attributes, text);
}

function outcome({ sweep, points, variables, finding }: Sweep): HTMLElement[] {
  const runs = points.flatMap((point) =>
    point.runs.map((run, i) => ({
      run,
      label: [...variables.map(({ name }, j) => `${name}=${point.values[j]}`), `repeat ${i + 1}`].join(", "),
    })),
  );
  const statuses = [...grouped(runs, ({ run }) => run.status)].map(
    ([status, all]) => `${all.length} ${status}`,
  );
  const failures = runs
    .filter(({ run }) => run.status !== "ok" && run.status !== "pending")
    .slice(0, MOST_FAILURES);
  return heading(
    sweep,
    runs.every(({ run }) => run.status === "ok"),
    html("strong", {}, statuses.join(", ")),
    finding
      ? html("pre", { id: "finding" }, finding)
      : ` ${counted(points.length, "combination")}, with ${counted(points[0].runs.length, "run")} of each.`,
    html(
      "ul",
      {},
      ...failures.map(({ run, label }) =>
        html("li", {}, linkTo(run, label), `: ${run.status}: ${run.reason}`),
      ),
    ),
  );
}

function visit({ point }: Mark): void {
  location.hash = `point-${point}`;
  document.querySelector<HTMLElement>(`#point-${point} a`)?.focus();
}

function framed(plot: Plot): HTMLElement {
  const scales = usualScales(plot);
  const picture = html("div", {}, figure(plot, scales, visit));
  const asSvg = button("SVG", () =>
    download(
      `${plot.name}.svg`,
      "image/svg+xml",
      new XMLSerializer().serializeToString(figure(plot, scales)),
    ),
  );
  const asCsv = button("CSV", () => download(`${plot.name}.csv`, "text/csv", csvOf(plot)));
  const axes = (["x", "y"] as (keyof Scales)[]).filter((axis) => scales[axis] !== null);
  const choices = axes.map((axis) =>
    choice(`${axis} scale`, ["linear", "log"], scales[axis] ? "log" : "linear", (value) => {
      scales[axis] = value === "log";
      picture.replaceChildren(figure(plot, scales, visit));
    }),
  );
  return html(
    "figure",
    { "data-name": plot.name },
    picture,
    html("figcaption", {}, asSvg, asCsv, ...choices),
  );
}

/** Any column against any variable or column. It opens with what was spent, against the time. */
function ownFigure(sweep: Sweep, spent: number): HTMLElement[] {
  const columns = sweep.columns.map(titleOf);
  const across = [...sweep.variables.map(({ name }) => name), ...columns];
  const time = Math.max(
    sweep.columns.findIndex(({ unit }, i) => i > 0 && unit === "s"),
    0,
  );
  let [x, y] = spent > 0 ? [sweep.variables.length + time, spent] : [0, columns.length - 1];
  const place = html("div");
  const draw = (newX: number, newY: number): void => {
    [x, y] = [newX, newY];
    const count = sweep.variables.length;
    place.replaceChildren(framed(x < count ? plotsOf(sweep, y, x)[0] : tradeOff(sweep, y, x - count)));
  };
  draw(x, y);
  const choices = [
    choice("Draw", columns, columns[y], (value) => draw(x, columns.indexOf(value))),
    choice("against", across, across[x], (value) => draw(across.indexOf(value), y)),
  ];
  return [
    html("h2", {}, "Choose the axes"),
    html("div", { id: "own-figure" }, html("p", { class: "choices" }, ...choices), place),
  ];
}

export function showSweep(main: HTMLElement, sweep: Sweep): void {
  const { columns, variables, points, files } = sweep;
  main.append(
    ...outcome(sweep),
    hint("Marks are the means of the runs that ended well. Click one to go to its runs."),
  );
  const spent = Math.max(
    ...["cost", "energy_joules"].map((name) => columns.findIndex((column) => column.name === name)),
  );
  if (spent > 0) main.append(...ownFigure(sweep, spent));
  // The user's own metrics come first.
  for (const column of [...d3.range(1, columns.length), 0]) {
    variables.forEach(({ name, values }, variable) => {
      if (values.length < 2 && variables.some((other) => other.values.length > 1)) return;
      main.append(
        html("h2", {}, `${nameOf(columns[column])} against ${name}`),
        html("div", { class: "figures" }, ...plotsOf(sweep, column, variable).map(framed)),
      );
    });
  }
  if (spent <= 0) main.append(...ownFigure(sweep, spent));
  const rows = points.map((point): Content[] => [
    ...point.values,
    ...point.estimates.map(({ mean, margin }) => (mean === null ? "" : withMargin(mean, margin))),
    html("span", { class: "runs" }, ...point.runs.map((run, i) => linkTo(run, String(i + 1)))),
  ]);
  main.append(
    html("h2", {}, "All combinations"),
    html(
      "p",
      {},
      ...Object.entries(files).map(([name, text]) => button(name, () => download(name, "text/csv", text))),
    ),
    table("points", [...variables.map(({ name }) => name), ...columns.map(titleOf), "runs"], rows),
  );
  main.querySelectorAll("#points tbody tr").forEach((row, i) => (row.id = `point-${i}`));
}
