// The numbers of a sweep's figures.
import { grouped } from "../grouping";
import type { Column, Point, Sweep, Variable } from "./data";

export interface Mark {
  /** Its place among the sweep's points. */
  point: number;
  /** Its place among the variable's values, or else the mean of the column that it is drawn against. */
  at: number;
  atMargin?: number | null;
  mean: number;
  margin: number | null;
  runs: number;
}

/** The marks that agree in the plot's other variables. */
export interface Curve {
  others: string[];
  marks: Mark[];
}

export interface Plot {
  /** For the names of files. */
  name: string;
  label: string;
  /** Of the horizontal axis. */
  against: string;
  /** Unset where that axis is a column. */
  variable?: Variable;
  others: Variable[];
  curves: Curve[];
  /** What perfect scaling would give at a value of the variable. */
  ideal?: (value: number) => number;
}

/** With more points than this, a plot of two columns has a key only for the variables that are no numbers. */
const FEW_POINTS = 8;
const WORDS: Record<string, string> = { virtual_seconds: "virtual time", energy_joules: "energy" };

export const nameOf = ({ name }: Column): string => (Object.keys(WORDS).includes(name) ? WORDS[name] : name);
export const titleOf = (column: Column): string => nameOf(column) + (column.unit ? ` (${column.unit})` : "");

/** `keys` are the variables that tell curves apart. `place` says where a point goes, if anywhere. */
function curvesOf(
  sweep: Sweep,
  column: number,
  keys: number[],
  place: (point: Point) => Pick<Mark, "at" | "atMargin"> | null,
): Curve[] {
  const othersOf = (point: number): string[] => keys.map((key) => sweep.points[point].values[key]);
  return [...grouped(d3.range(sweep.points.length), (point) => JSON.stringify(othersOf(point))).values()].map(
    (points) => ({
      others: othersOf(points[0]),
      marks: points.flatMap((point): Mark[] => {
        const { mean, margin, runs } = sweep.points[point].estimates[column];
        const where = place(sweep.points[point]);
        return mean === null || !where ? [] : [{ point, ...where, mean, margin, runs }];
      }),
    }),
  );
}

/** Against the mark at `base`. The two means are independent, so their relative margins add in quadrature. */
function speedUp({ others, marks }: Curve, base: number, column: Column): Curve {
  const positive = marks.filter((mark) => mark.mean > 0);
  const first = positive.find((mark) => mark.at === base);
  if (!first) return { others, marks: [] };
  const ratios = positive.map((mark) => {
    const mean = column.higherIsBetter ? mark.mean / first.mean : first.mean / mark.mean;
    const isUnknown = mark === first || mark.margin === null || first.margin === null;
    return {
      ...mark,
      mean,
      margin: isUnknown ? null : mean * Math.hypot(mark.margin! / mark.mean, first.margin! / first.mean),
    };
  });
  return { others, marks: ratios };
}

/** One column against another, as cost against time. */
export function tradeOff(sweep: Sweep, columnNumber: number, otherNumber: number): Plot {
  const [column, other] = [sweep.columns[columnNumber], sweep.columns[otherNumber]];
  const keys = d3
    .range(sweep.variables.length)
    .filter((i) => sweep.points.length <= FEW_POINTS || !sweep.variables[i].numbers);
  return {
    name: `${column.name}-by-${other.name}`,
    label: titleOf(column),
    against: titleOf(other),
    others: keys.map((key) => sweep.variables[key]),
    curves: curvesOf(sweep, columnNumber, keys, ({ estimates }) => {
      const { mean, margin } = estimates[otherNumber];
      return mean === null ? null : { at: mean, atMargin: margin };
    }),
  };
}

/** A column against a variable; and for a resource, the speed-up and efficiency against its least value. */
export function plotsOf(sweep: Sweep, columnNumber: number, variableNumber: number): Plot[] {
  const [column, variable] = [sweep.columns[columnNumber], sweep.variables[variableNumber]];
  // A search tries too few points for curves.
  const keys = d3
    .range(sweep.variables.length)
    .filter((i) => i !== variableNumber && (!sweep.finding || !sweep.variables[i].numbers));
  const curves = curvesOf(sweep, columnNumber, keys, ({ values }) => ({
    at: variable.values.indexOf(values[variableNumber]),
  }));
  const order = (mark: Mark): number => variable.numbers?.[mark.at] ?? mark.at;
  for (const { marks } of curves) marks.sort((a, b) => order(a) - order(b));
  const plot = {
    name: `${column.name}-by-${variable.name}`,
    label: titleOf(column),
    against: variable.name,
    variable,
    others: keys.map((key) => sweep.variables[key]),
    curves,
  };
  const { numbers } = variable;
  const isSpent = ["cost", "energy_joules"].includes(column.name);
  if (!variable.isResource || !numbers || numbers.length < 2 || isSpent || sweep.finding) return [plot];

  const base = d3.scan(numbers, d3.ascending)!;
  const speedUps = curves.map((curve) => speedUp(curve, base, column));
  const perResource = (mark: Mark): Mark => {
    const times = numbers[mark.at] / numbers[base];
    return { ...mark, mean: mark.mean / times, margin: mark.margin === null ? null : mark.margin / times };
  };
  return [
    plot,
    {
      ...plot,
      name: `${plot.name}-speed-up`,
      label: "speed-up",
      curves: speedUps,
      ideal: (value) => value / numbers[base],
    },
    {
      ...plot,
      name: `${plot.name}-efficiency`,
      label: "efficiency",
      curves: speedUps.map(({ others, marks }) => ({ others, marks: marks.map(perResource) })),
      ideal: () => 1,
    },
  ];
}

export function csvOf({ label, against, variable, others, curves }: Plot): string {
  // A spreadsheet would run these as formulas.
  const inert = (text: string): string =>
    /^[=+\-@\t\r]/.test(text) && !Number.isFinite(+text) ? `'${text}` : text;
  const head = [against, ...others.map(({ name }) => name), "runs", label, "ci95_low", "ci95_high"];
  const rows = curves.flatMap((curve) =>
    curve.marks.map(({ at, runs, mean, margin }) => [
      variable ? variable.values[at] : at,
      ...curve.others,
      runs,
      mean,
      ...(margin === null ? ["", ""] : [mean - margin, mean + margin]),
    ]),
  );
  return d3.csvFormatRows([head, ...rows].map((row) => row.map((cell) => inert(String(cell))))) + "\n";
}
