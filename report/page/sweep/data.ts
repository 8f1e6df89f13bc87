// A sweep, as sweep/tables.cpp gives it.

export interface Variable {
  name: string;
  values: string[];
  /** The values as numbers, if all are quantities of one kind. */
  numbers: number[] | null;
  /** Whether twice as much could do twice the work. */
  isResource: boolean;
}

export interface Column {
  name: string;
  unit: string;
  higherIsBetter: boolean;
}

export interface Estimate {
  runs: number;
  mean: number | null;
  /** Half the width of the 95% confidence interval. */
  margin: number | null;
}

export interface Point {
  /** One for each variable. */
  values: string[];
  /** One for each column. */
  estimates: Estimate[];
  runs: { status: string; reason: string; seed: number; page: string | null; values: (number | null)[] }[];
}

export interface Sweep {
  /** Its name. */
  sweep: string;
  files: Record<string, string>;
  variables: Variable[];
  /** `virtual_seconds`, and then the metrics. */
  columns: Column[];
  /** Of a search, only those that it has tried. */
  points: Point[];
  /** What a search has found. */
  finding?: string;
}
