// From times to places on a chart. Long stretches in which nothing happens can be folded.
import type { ScaleLinear } from "d3";
import type { Records } from "./records";
import { integral, type Period, type Span } from "./series";

/** From a time to its place, from 0 to 1. */
export type TimeScale = ScaleLinear<number, number>;

/** A stretch is idle if hardly a core, link or disk is in use, and long if it is this part of the run. */
const IDLE = 0.02;
const LONG = 0.15;
/** The part of a chart that each fold takes. */
const FOLDED = 0.06;

/** `times` are those at which something happens, in order. */
export function idleStretches({ run, nodes, links, disks }: Records, times: number[]): Period[] {
  const series = [
    ...[...nodes, ...disks].map((one) => one.use),
    ...links.flatMap((link) => [link.forth, link.back]),
  ];
  const isIdle = (spans: Span[], [from, to]: Period): boolean =>
    integral(spans, 0, to) - integral(spans, 0, from) < IDLE * (to - from);
  return d3
    .pairs([0, ...times])
    .filter((gap) => gap[1] - gap[0] > LONG * run.end && series.every((spans) => isIdle(spans, gap)));
}

export function timeScale([from, to]: Period, folds: Period[]): TimeScale {
  const inside = folds
    .map(([start, end]): Period => [Math.max(start, from), Math.min(end, to)])
    .filter(([start, end]) => start < end);
  const rest = to - from - d3.sum(inside, ([start, end]) => end - start);
  const times = rest > 1e-9 * (to - from) ? [from, ...inside.flat(), to] : [from, to];
  let place = 0;
  const places = d3
    .pairs(times)
    .map(
      ([start, end], i) =>
        (place += i % 2 === 1 ? FOLDED : ((end - start) / rest) * (1 - FOLDED * inside.length)),
    );
  const knots = d3
    .zip(times, times.length === 2 ? [0, 1] : [0, ...places])
    .filter(([time], i) => time !== times[i - 1]);
  return d3
    .scaleLinear()
    .domain(knots.map(([time]) => time))
    .range(knots.map(([, at]) => at));
}
