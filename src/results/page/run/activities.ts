// The ways in which a job or process spends its time, in the order of their series.
import type { Life } from "./records";

export const ACTIVITIES: [label: string, colour: string][] = [
  ["computing", "#0072b2"],
  ["waiting for a core", "#e69f00"],
  ["waiting for the disk", "#cc79a7"],
  ["waiting for the network", "#6fcdb2"],
  ["other waiting", "#dde2e8"],
];

/** The seconds of each, or nothing where vgrid did not see inside. */
export function secondsSpent(life: Life, runEnd: number): number[] | null {
  if (life.start === null || life.spent[0] === null) return null;
  const known = life.spent.map(Number);
  return [...known, Math.max((life.end ?? runEnd) - life.start - d3.sum(known), 0)];
}
