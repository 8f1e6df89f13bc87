// Draws a plot as an SVG that stands on its own: it takes nothing from the page's style.
import { pressable, svg } from "../dom";
import { withMargin } from "../format";
import { type Axis, horizontal, type Scales, vertical } from "./axes";
import type { Curve, Mark, Plot } from "./curves";

const [WIDTH, HEIGHT] = [376, 280];
const [LEFT, RIGHT, TOP, BOTTOM] = [62, WIDTH - 18, 12, HEIGHT - 42];
const LINE = 16;
/** Okabe and Ito's, which colour-blind readers can tell apart. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"];
const DASHES = { fill: "none", stroke: "#888", "stroke-dasharray": "4 3" };

function frame(x: Axis, y: Axis): SVGElement[] {
  const rule = (stroke: string, d: string): SVGElement => svg("path", { stroke, fill: "none", d });
  const text = (left: number, top: number, anchor: string, words: string, size = 11): SVGElement =>
    svg("text", { x: left, y: top, "text-anchor": anchor, "font-size": size }, words);
  return [
    ...y.ticks.flatMap(([value, words]) => [
      rule("#e6e6e6", `M${LEFT},${y.place(value)}H${RIGHT}`),
      rule("black", `M${LEFT},${y.place(value)}h-5`),
      text(LEFT - 8, y.place(value) + 4, "end", words),
    ]),
    ...x.ticks.flatMap(([value, words]) => [
      rule("black", `M${x.place(value)},${BOTTOM}v5`),
      text(x.place(value), BOTTOM + 17, "middle", words),
    ]),
    rule("black", `M${LEFT},${TOP}V${BOTTOM}H${RIGHT}`),
    text((LEFT + RIGHT) / 2, HEIGHT - 8, "middle", x.title, 12),
    svg(
      "text",
      { transform: `translate(14,${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" },
      y.title,
    ),
  ];
}

function symbol(number: number, left: number, top: number): SVGElement {
  const d = d3
    .symbol()
    .type(d3.symbols[[0, 3, 5, 2, 4, 1, 6][number % 7]])
    .size(42)()!;
  return svg("path", { d, fill: COLOURS[number % COLOURS.length], transform: `translate(${left},${top})` });
}

function drawCurve(
  plot: Plot,
  { marks }: Curve,
  number: number,
  x: (at: number) => number,
  y: Axis,
  visit?: (mark: Mark) => void,
): SVGElement {
  const pen = { fill: "none", stroke: COLOURS[number % COLOURS.length] };
  const group = svg("g", { class: "curve" });
  const isFunction = new Set(marks.map((mark) => mark.at)).size === marks.length;
  if (plot.variable?.numbers && isFunction)
    group.append(
      svg("path", {
        ...pen,
        "stroke-width": 1.5,
        d: d3.line()(marks.map(({ at, mean }) => [x(at), y.place(mean)])) ?? "",
      }),
    );
  for (const mark of marks) {
    const { at, atMargin, mean, margin } = mark;
    const [left, top] = [x(at), y.place(mean)];
    if (margin !== null)
      group.append(
        svg("path", {
          ...pen,
          class: "interval",
          d: `M${left - 2.5},${y.place(mean - margin)}h5m-2.5,0V${y.place(mean + margin)}m-2.5,0h5`,
        }),
      );
    if (atMargin)
      group.append(
        svg("path", { ...pen, d: `M${x(at - atMargin)},${top - 2.5}v5m0,-2.5H${x(at + atMargin)}m0,-2.5v5` }),
      );
    const shape = group.appendChild(symbol(number, left, top));
    if (!visit) continue;
    shape.append(svg("title", {}, withMargin(mean, margin)));
    pressable(shape, `${withMargin(mean, margin)}; go to its runs`, () => visit(mark));
  }
  return group;
}

/** Without `visit`, it is for a file, and has nothing to point at. */
export function figure(plot: Plot, scales: Scales, visit?: (mark: Mark) => void): SVGSVGElement {
  const { variable, curves, ideal } = plot;
  const [x, y] = [horizontal(plot, [LEFT, RIGHT], scales), vertical(plot, [BOTTOM, TOP], scales)];
  const content = frame(x, y);
  const keys: [sample: (top: number) => SVGElement, text: string][] = [];
  const hasIntervals = curves.some((curve) => curve.marks.some((mark) => mark.margin));
  // Curves stand a little apart, or their intervals would hide each other.
  const apart = variable && hasIntervals ? Math.min(6, 24 / curves.length) : 0;
  curves.forEach((curve, i) => {
    content.push(
      drawCurve(plot, curve, i, (at) => x.place(at) + apart * (i - (curves.length - 1) / 2), y, visit),
    );
    if (plot.others.length > 0)
      keys.push([
        (top) => symbol(i, LEFT + 6, top),
        plot.others.map(({ name }, j) => `${name} = ${curve.others[j]}`).join(", "),
      ]);
  });
  if (ideal && x.invert) {
    const [first, last] = d3.extent(d3.range(variable!.values.length), x.place) as [number, number];
    const points = d3.range(41).map((i) => first + ((last - first) * i) / 40);
    content.push(
      svg("path", { ...DASHES, d: d3.line()(points.map((at) => [at, y.place(ideal(x.invert!(at)))]))! }),
    );
    keys.push([(top) => svg("path", { ...DASHES, d: `M${LEFT - 3},${top}h18` }), "perfect scaling"]);
  }
  if (hasIntervals)
    keys.push([
      (top) => svg("path", { stroke: "#555", d: `M${LEFT + 3.5},${top - 5}h5m-2.5,0v10m-2.5,0h5` }),
      "95% confidence interval of the mean",
    ]);
  keys.forEach(([sample, text], i) =>
    content.push(
      sample(HEIGHT + LINE * i + 6),
      svg("text", { x: LEFT + 20, y: HEIGHT + LINE * i + 10 }, text),
    ),
  );
  const width = Math.max(WIDTH, ...keys.map(([, text]) => Math.ceil(LEFT + 24 + 6.6 * text.length)));
  const height = HEIGHT + LINE * keys.length;
  return svg(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      "font-family": "Helvetica, Arial, sans-serif",
      "font-size": 12,
    },
    svg("rect", { width, height, fill: "white" }),
    ...content,
  );
}
