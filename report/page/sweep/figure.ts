// Draws a plot as an SVG that stands on its own: it takes nothing from the page's style.
import type { AxisScale } from "d3";
import { svg } from "../dom";
import { withMargin } from "../format";
import type { Plot } from "./curves";
import type { Variable } from "./data";

const [WIDTH, HEIGHT] = [376, 280];
const [LEFT, RIGHT, TOP, BOTTOM] = [62, WIDTH - 18, 12, HEIGHT - 42];
const LINE = 16;
/** Okabe and Ito's, which colour-blind readers can tell apart. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"];

/** From a value's place among the variable's to its x. Values that grow by factors are spaced by their logarithms. */
function horizontal({ values, numbers }: Variable): {
  x: AxisScale<number>;
  inBetween?: (x: number) => number;
} {
  const range = [LEFT + 14, RIGHT - 8];
  const places = d3.range(values.length);
  if (!numbers || new Set(numbers).size < 2)
    return { x: d3.scalePoint<number>().domain(places).range([LEFT, RIGHT]).padding(0.5) };
  const [least, most] = d3.extent(numbers) as [number, number];
  const middle = d3.median(numbers)!;
  const isGeometric =
    least > 0 &&
    Math.abs(Math.log(middle / Math.sqrt(least * most))) < Math.abs(Math.log((2 * middle) / (least + most)));
  const scale = (isGeometric ? d3.scaleLog() : d3.scaleLinear()).domain([least, most]).range(range);
  const x = d3
    .scaleOrdinal<number, number>()
    .domain(places)
    .range(numbers.map((number) => scale(number)!));
  return { x, inBetween: scale.invert };
}

/** The values that have room for their labels. */
function labelled(values: string[], x: AxisScale<number>): number[] {
  let free = -Infinity;
  return d3
    .range(values.length)
    .sort((a, b) => x(a)! - x(b)!)
    .filter((at) => {
      const half = 3.3 * values[at].length + 2;
      const fits = x(at)! - half >= free;
      if (fits) free = x(at)! + half;
      return fits;
    });
}

export function figure(plot: Plot): SVGSVGElement {
  const { variable, curves, ideal } = plot;
  const keys = plot.others.length > 0 ? curves.length : 0;
  const height = HEIGHT + LINE * keys;
  const picture = svg(
    "svg",
    {
      width: WIDTH,
      height,
      viewBox: `0 0 ${WIDTH} ${height}`,
      "font-family": "Helvetica, Arial, sans-serif",
      "font-size": 12,
    },
    svg("rect", { width: WIDTH, height, fill: "white" }),
  );
  const { x, inBetween } = horizontal(variable);
  const marks = curves.flatMap((curve) => curve.marks);
  const heights = [
    0,
    ...marks.flatMap(({ mean, margin }) => [mean - (margin ?? 0), mean + (margin ?? 0)]),
    ...(ideal ? variable.numbers!.map(ideal) : []),
  ];
  const y = d3
    .scaleLinear()
    .domain([d3.min(heights)!, d3.max(heights)! || 1])
    .range([BOTTOM, TOP])
    .nice();

  for (const tick of y.ticks(6))
    picture.append(svg("path", { stroke: "#e6e6e6", d: `M${LEFT},${y(tick)}H${RIGHT}` }));
  const [below, beside] = [`translate(0,${BOTTOM})`, `translate(${LEFT},0)`].map((transform) =>
    d3.select(picture.appendChild(svg("g", { transform }))),
  );
  below
    .call(
      d3
        .axisBottom(x)
        .tickValues(labelled(variable.values, x))
        .tickFormat((at) => variable.values[at]),
    )
    .select(".domain")
    .attr("d", `M${LEFT},0.5H${RIGHT}`);
  beside.call(
    d3
      .axisLeft(y)
      .ticks(6)
      .tickFormat(d3.format(d3.max(heights)! >= 1e5 ? "~s" : "~g"))
      .tickSizeOuter(0),
  );
  for (const axis of [below, beside]) axis.attr("font-size", 11).attr("font-family", null);
  picture.append(
    svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 8, "text-anchor": "middle" }, variable.name),
    svg(
      "text",
      { transform: `translate(14,${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" },
      plot.label,
    ),
  );
  if (ideal && inBetween) {
    const [first, last] = d3.extent(x.range()) as [number, number];
    const points = d3
      .range(41)
      .map((i) => first + ((last - first) * i) / 40)
      .map((at): [number, number] => [at, y(ideal(inBetween(at)))!]);
    picture.append(
      svg("path", { fill: "none", stroke: "#888", "stroke-dasharray": "4 3", d: d3.line()(points)! }),
    );
  }

  curves.forEach((curve, i) => {
    const colour = COLOURS[i % COLOURS.length];
    const d = d3
      .symbol()
      .type(d3.symbols[[0, 3, 5, 2, 4, 1, 6][i % 7]])
      .size(42)()!;
    const symbol = (left: number, top: number, ...title: SVGElement[]): SVGElement =>
      svg("path", { d, fill: colour, transform: `translate(${left},${top})` }, ...title);
    const group = picture.appendChild(svg("g", { class: "curve" }));
    if (variable.numbers)
      group.append(
        svg("path", {
          fill: "none",
          stroke: colour,
          "stroke-width": 1.5,
          d: d3.line()(curve.marks.map(({ at, mean }) => [x(at)!, y(mean)!])) ?? "",
        }),
      );
    for (const { at, mean, margin } of curve.marks) {
      const left = x(at)!;
      if (margin !== null)
        group.append(
          svg("path", {
            class: "interval",
            stroke: colour,
            fill: "none",
            d: `M${left - 4},${y(mean - margin)}h8m-4,0V${y(mean + margin)}m-4,0h8`,
          }),
        );
      group.append(symbol(left, y(mean)!, svg("title", {}, withMargin(mean, margin))));
    }
    if (keys === 0) return;
    const key = plot.others.map(({ name }, j) => `${name} = ${curve.others[j]}`).join(", ");
    picture.append(
      symbol(LEFT + 6, HEIGHT + LINE * i + 6),
      svg("text", { x: LEFT + 18, y: HEIGHT + LINE * i + 10 }, key),
    );
  });
  return picture;
}
