// A sweep's page.
import { button, type Content, download, heading, hint, html, table } from "../dom";
import { counted, withMargin } from "../format";
import { grouped } from "../grouping";
import { csvOf, type Plot, plotsOf, titleOf } from "./curves";
import type { Point, Sweep } from "./data";
import { figure } from "./figure";

const MOST_FAILURES = 20;

function linkTo(run: Point["runs"][number], text: string): HTMLElement {
  const attributes = { title: `${run.status}, seed ${run.seed}`, class: run.status === "ok" ? "" : "bad" };
  return run.page
    ? html("a", { ...attributes, href: `./${run.page}` }, text)
    : html("span", attributes, text);
}

function outcome({ sweep, points, variables }: Sweep): HTMLElement[] {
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
    ` ${counted(points.length, "combination")}, with ${counted(points[0].runs.length, "run")} of each.`,
    html(
      "ul",
      {},
      ...failures.map(({ run, label }) =>
        html("li", {}, linkTo(run, label), `: ${run.status}: ${run.reason}`),
      ),
    ),
  );
}

function framed(plot: Plot): HTMLElement {
  const picture = figure(plot);
  const asSvg = button("SVG", () =>
    download(`${plot.name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(picture)),
  );
  const asCsv = button("CSV", () => download(`${plot.name}.csv`, "text/csv", csvOf(plot)));
  return html("figure", { "data-name": plot.name }, picture, html("figcaption", {}, asSvg, asCsv));
}

export function showSweep(main: HTMLElement, sweep: Sweep): void {
  const { columns, variables, points, files } = sweep;
  main.append(
    ...outcome(sweep),
    hint(
      "Marks are the means of the runs that ended well, and bars their 95% confidence intervals. Dashes show perfect scaling.",
    ),
  );
  // The user's own metrics come first.
  for (const column of [...d3.range(1, columns.length), 0]) {
    variables.forEach(({ name, values }, variable) => {
      if (values.length < 2 && variables.some((other) => other.values.length > 1)) return;
      main.append(
        html("h2", {}, `${columns[column].name} against ${name}`),
        html("div", { class: "figures" }, ...plotsOf(sweep, column, variable).map(framed)),
      );
    });
  }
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
}
