// Reading time series.

/** Its start, its end, and the means between them. Between spans, all are zero. */
export type Span = number[];
export type Period = [from: number, to: number];

/** From a time to its place on a chart, from 0 to 1. */
type Placing = (time: number) => number | undefined;

const byEnd = d3.bisector((span: Span) => span[1]);

/** Empty where there is no span. */
export function meansAt(spans: Span[], time: number): number[] {
  const span = spans[byEnd.right(spans, time)];
  return span && span[0] <= time ? span.slice(2) : [];
}

/** Each mean times its seconds, summed. */
export function integral(spans: Span[], quantity: number, until = Infinity): number {
  return d3.sum(spans, (span) => span[2 + quantity] * Math.max(Math.min(span[1], until) - span[0], 0));
}

/** The sum of several series, as its means in `count` equal parts of a chart. */
export function resample(all: Span[][], quantity: number, scale: Placing, count: number): number[] {
  const means: number[] = new Array(count).fill(0);
  const place = (time: number): number => scale(time)! * count;
  for (const span of all.flat()) {
    const [first, last] = [Math.max(place(span[0]), 0), Math.min(place(span[1]), count)];
    for (let i = Math.floor(first); i < last; ++i)
      means[i] += span[2 + quantity] * (Math.min(i + 1, last) - Math.max(i, first));
  }
  return means;
}

/** The same with the highest sum that the series have in each part. */
export function peaks(all: Span[][], quantity: number, scale: Placing, count: number): number[] {
  const steps = all
    .flat()
    .flatMap((span) => [
      [span[0], span[2 + quantity]],
      [span[1], -span[2 + quantity]],
    ])
    .sort((a, b) => a[0] - b[0]);
  const highest: number[] = new Array(count).fill(0);
  const place = (time: number): number => scale(time)! * count;
  let sum = 0;
  steps.forEach(([time, rise], i) => {
    sum += rise;
    const until = steps[i + 1]?.[0] ?? time;
    const [first, last] = [Math.max(place(time), 0), Math.min(place(until), count)];
    // Sums that cancel leave a trace of rounding.
    if (first >= last || sum < 1e-5) return;
    for (let x = Math.floor(first); x < last; ++x) highest[x] = Math.max(highest[x], sum);
  });
  return highest;
}
