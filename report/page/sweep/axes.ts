// The two axes of a figure: where values go, and which are labelled.
import type { Plot } from "./curves";

export interface Axis {
  /** For a variable, from a value's place among its values. */
  place: (value: number) => number;
  ticks: [value: number, text: string][];
  title: string;
  /** From a place to the number there. */
  invert?: (place: number) => number;
}

/** Whether each axis is logarithmic. Null where it cannot be. */
export interface Scales {
  x: boolean | null;
  y: boolean | null;
}

type Range = [number, number];

const titled = (text: string, isLogarithmic: boolean | null): string =>
  isLogarithmic ? `${text}, log scale` : text;
const isPositive = (values: number[]): boolean => values.length > 0 && values.every((value) => value > 0);

/** Values that grow by factors start out spaced by their logarithms. */
export function usualScales({ variable, curves }: Plot): Scales {
  const marks = curves.flatMap((curve) => curve.marks);
  const y = isPositive(marks.map((mark) => mark.mean)) ? false : null;
  const numbers = variable ? (variable.numbers ?? []) : marks.map((mark) => mark.at);
  if (!isPositive(numbers) || new Set(numbers).size < 2) return { x: null, y };
  const [least, most] = d3.extent(numbers) as Range;
  const middle = d3.median(numbers)!;
  const isGeometric =
    Math.abs(Math.log(middle / Math.sqrt(least * most))) < Math.abs(Math.log((2 * middle) / (least + most)));
  return { x: variable !== undefined && isGeometric, y };
}

function measured(values: number[], range: Range, title: string, isLogarithmic: boolean | null): Axis {
  const shown = isLogarithmic ? values.filter((value) => value > 0) : [0, ...values];
  const [least, most] = d3.extent(shown) as Range;
  const scale = isLogarithmic
    ? d3
        .scaleLog()
        .domain([least / 1.2, most * 1.2])
        .clamp(true)
    : d3
        .scaleLinear()
        .domain([least, most > least ? most + (most - least) / 50 : 1])
        .nice(6);
  scale.range(range);
  let ticks = scale.ticks(6);
  if (isLogarithmic) {
    const starting = (digits: string): number[] =>
      ticks.filter((tick) => digits.includes(tick.toExponential()[0]));
    ticks =
      most / least < 4 ? d3.ticks(least / 1.2, most * 1.2, 5) : starting(most / least > 300 ? "1" : "125");
  }
  const text = d3.format(most >= 1e5 ? "~s" : "~g");
  return {
    place: (value) => scale(isLogarithmic ? Math.max(value, Number.MIN_VALUE) : value)!,
    ticks: ticks.map((tick) => [tick, text(tick)]),
    title: titled(title, isLogarithmic),
  };
}

const withMargins = (value: number, margin?: number | null): number[] => [
  value - (margin ?? 0),
  value,
  value + (margin ?? 0),
];

export function vertical({ label, curves, ideal, variable }: Plot, range: Range, scales: Scales): Axis {
  const values = curves.flatMap((curve) =>
    curve.marks.flatMap(({ mean, margin }) => withMargins(mean, margin)),
  );
  return measured([...values, ...(ideal ? variable!.numbers!.map(ideal) : [])], range, label, scales.y);
}

export function horizontal({ against, variable, curves }: Plot, [left, right]: Range, scales: Scales): Axis {
  if (!variable)
    return measured(
      curves.flatMap((curve) => curve.marks.flatMap(({ at, atMargin }) => withMargins(at, atMargin))),
      [left, right],
      against,
      scales.x,
    );
  const { values, numbers } = variable;
  const scale =
    numbers && new Set(numbers).size > 1
      ? (scales.x ? d3.scaleLog() : d3.scaleLinear())
          .domain(d3.extent(numbers) as Range)
          .range([left + 18, right - 14])
      : null;
  const place = (at: number): number =>
    scale ? scale(numbers![at])! : left + ((at + 0.5) * (right - left)) / values.length;
  // Only the values that have room get labels.
  let free = -Infinity;
  const labelled = d3
    .range(values.length)
    .sort((a, b) => place(a) - place(b))
    .filter((at) => {
      const half = 3.3 * values[at].length + 2;
      const fits = place(at) - half >= free;
      if (fits) free = place(at) + half;
      return fits;
    });
  return {
    place,
    ticks: labelled.map((at) => [at, values[at]]),
    title: titled(against, scales.x),
    invert: scale?.invert,
  };
}
