// The frame of a chart over the player's period: an axis to zoom by, the events, and a line at the present time.
import type { ScaleLinear } from "d3";
import { button, html, svg, update } from "../dom";
import { seconds } from "../format";
import { grouped } from "../grouping";
import type { Player } from "./player";

/** In pixels, as in style.css: the names on the left, and room for a scroll bar on the right. */
export const NAMES_WIDTH = 260;
const RIGHT = 24;
const TICK_ROOM = 90;
const MOST_LINES = 8;

export const EVENT_COLOURS: [label: string, colour: string][] = [
  ["▾ a failure or repair", "var(--bad)"],
  ["▾ another change", "#8e44ad"],
];

export class TimeAxis {
  readonly element = html("div", { class: "timed" });
  private readonly ticks = svg("g", { transform: "translate(0,23)" });
  private readonly brushed = svg("g");
  private readonly axis = svg("svg", { height: 24 }, this.ticks, this.brushed);
  private readonly marks = html("div", { class: "marks" });
  private readonly folds = html("div");
  scale: ScaleLinear<number, number> = d3.scaleLinear();

  /** `body` goes under the axis. */
  constructor(
    parent: HTMLElement,
    body: HTMLElement,
    private readonly player: Player,
  ) {
    const cursor = html("div", { class: "cursor" });
    const zooming = html(
      "div",
      { class: "zooming" },
      button("Zoom in", () => player.zoom(2)),
      button("Zoom out", () => player.zoom(0.5)),
      button("Whole run", () => player.showAll()),
    );
    this.element.append(zooming, this.axis, body, this.folds, this.marks, cursor);
    parent.append(this.element);
    body.onclick = (event) => {
      const x = event.clientX - this.element.getBoundingClientRect().left;
      if (x >= NAMES_WIDTH) player.seek(this.scale.invert(x));
    };
    this.axis.ondblclick = () => player.showAll();
    player.on(["period"], () => this.draw());
    player.on(["period", "scope"], () => this.mark());
    player.on(["period", "time"], () => {
      cursor.hidden = player.time < player.period[0] || player.time > player.period[1];
      cursor.style.left = `${this.scale(player.time)}px`;
    });
  }

  private draw(): void {
    const width = Math.max(this.element.clientWidth, NAMES_WIDTH + 200);
    const { scale, period } = this.player;
    this.scale = scale
      .copy()
      .range(scale.range().map((place) => NAMES_WIDTH + place * (width - RIGHT - NAMES_WIDTH)));
    update(this.axis, { width });
    const stretches = d3.pairs(this.scale.domain());
    const ticks = stretches.flatMap(([from, to]) => {
      const room = Math.floor((this.scale(to)! - this.scale(from)!) / TICK_ROOM);
      return room > 0 ? d3.ticks(from, to, Math.min(room, 8)) : [];
    });
    d3.select(this.ticks).call(
      d3
        .axisTop(this.scale)
        .tickValues(ticks)
        .tickFormat((time) => `${d3.format(",.12~r")(time)} s`),
    );
    const folds = this.player.folds.filter(
      ([from, to]) => stretches.length > 1 && from < period[1] && to > period[0],
    );
    this.folds.replaceChildren(
      ...folds.map(([from, to]) => {
        const [left, right] = [Math.max(from, period[0]), Math.min(to, period[1])].map(
          (time) => this.scale(time)!,
        );
        return html("div", { class: "fold", style: `left: ${left}px; width: ${right - left}px` });
      }),
    );
    const brush = d3
      .brushX()
      .extent([
        [NAMES_WIDTH, 0],
        [width - RIGHT, 24],
      ])
      .on("end", () => {
        const chosen: [number, number] | null = d3.event.selection;
        if (!chosen) return;
        d3.select(this.brushed).call(brush.move, null);
        this.player.show([this.scale.invert(chosen[0]), this.scale.invert(chosen[1])]);
      });
    d3.select(this.brushed).call(brush);
  }

  /** Events that would touch share one mark. */
  private mark(): void {
    const [from, to] = this.player.period;
    const events = this.player.scope.events.filter(({ time }) => time >= from && time <= to);
    this.marks.replaceChildren(
      ...[...grouped(events, ({ time }) => Math.round(this.scale(time)! / 6)).values()].map((all) => {
        const lines = all
          .slice(0, MOST_LINES)
          .map((one) => `At ${seconds(one.time)}, ${one.kind} ${one.target}: ${one.change}`);
        const [, colour] = EVENT_COLOURS[all.some((one) => one.up !== null) ? 0 : 1];
        return html("i", {
          title: lines.join("\n"),
          style: `left: ${this.scale(all[0].time)}px; color: ${colour}`,
        });
      }),
    );
  }

  /** Where the chart begins and ends, in pixels. */
  get edges(): [number, number] {
    return d3.extent(this.scale.range()).map((x) => Math.round(x!)) as [number, number];
  }
}
