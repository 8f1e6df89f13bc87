// The ways in which a job or process spends its time, in the order of their series.
import type { Grid } from "./grid";
import type { Life } from "./records";

export const ACTIVITIES: [label: string, colour: string][] = [
  ["computing", "#0072b2"],
  ["waiting for a core", "#e69f00"],
  ["waiting for storage", "#cc79a7"],
  ["waiting for the network", "#6fcdb2"],
  ["other waiting", "#dde2e8"],
  ["down", "#e39494"],
];

/** The seconds of each, or nothing where vgrid did not see inside. */
export function secondsSpent(life: Life, grid: Grid): number[] | null {
  if (life.start === null || life.spent[0] === null) return null;
  const known = life.spent.map(Number);
  const [start, end] = [life.start, life.end ?? grid.records.run.end];
  const down = d3.sum(grid.outages(life.host), ([from, to]) =>
    Math.max(Math.min(to, end) - Math.max(from, start), 0),
  );
  return [...known, Math.max(end - start - d3.sum(known) - down, 0), down];
}
