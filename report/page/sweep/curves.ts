// The numbers of a sweep's figures.
import { grouped } from "../grouping";
import type { Column, Sweep, Variable } from "./data";

export interface Mark {
  /** Its place among the variable's values. */
  at: number;
  mean: number;
  margin: number | null;
  runs: number;
}

/** The marks that agree in all other variables. */
export interface Curve {
  others: string[];
  marks: Mark[];
}

export interface Plot {
  /** For the names of files. */
  name: string;
  label: string;
  variable: Variable;
  others: Variable[];
  curves: Curve[];
  /** What perfect scaling would give at a value of the variable. */
  ideal?: (value: number) => number;
}

export const titleOf = ({ name, unit }: Column): string =>
  unit && name !== "virtual_seconds" ? `${name} (${unit})` : name;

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

/** A column against a variable; and for a resource, the speed-up and efficiency against its least value. */
export function plotsOf(sweep: Sweep, columnNumber: number, variableNumber: number): Plot[] {
  const [column, variable] = [sweep.columns[columnNumber], sweep.variables[variableNumber]];
  const without = <Item>(items: Item[]): Item[] => items.filter((_, i) => i !== variableNumber);
  const order = (mark: Mark): number => variable.numbers?.[mark.at] ?? mark.at;
  const curves = [...grouped(sweep.points, (point) => JSON.stringify(without(point.values))).values()].map(
    (points) => ({
      others: without(points[0].values),
      marks: points
        .flatMap(({ values, estimates }): Mark[] => {
          const { mean, margin, runs } = estimates[columnNumber];
          return mean === null
            ? []
            : [{ at: variable.values.indexOf(values[variableNumber]), mean, margin, runs }];
        })
        .sort((a, b) => order(a) - order(b)),
    }),
  );
  const plot = {
    name: `${column.name}-by-${variable.name}`,
    label: titleOf(column),
    variable,
    others: without(sweep.variables),
    curves,
  };
  const { numbers } = variable;
  if (!variable.isResource || !numbers || numbers.length < 2) return [plot];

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

export function csvOf({ label, variable, others, curves }: Plot): string {
  // A spreadsheet would run these as formulas.
  const inert = (text: string): string =>
    /^[=+\-@\t\r]/.test(text) && !Number.isFinite(+text) ? `'${text}` : text;
  const head = [variable.name, ...others.map(({ name }) => name), "runs", label, "ci95_low", "ci95_high"];
  const rows = curves.flatMap((curve) =>
    curve.marks.map(({ at, runs, mean, margin }) => [
      variable.values[at],
      ...curve.others,
      runs,
      mean,
      ...(margin === null ? ["", ""] : [mean - margin, mean + margin]),
    ]),
  );
  return d3.csvFormatRows([head, ...rows].map((row) => row.map((cell) => inert(String(cell))))) + "\n";
}
