// The frame of a chart over the player's period: an axis to zoom by, and a line at the present time.
import type { ScaleLinear } from "d3";
import { html, svg, update } from "../dom";
import type { Player } from "./player";

/** In pixels, as in style.css: the names on the left, and room for a scroll bar on the right. */
export const NAMES_WIDTH = 260;
const RIGHT = 24;

export class TimeAxis {
  readonly element = html("div", { class: "timed" });
  private readonly ticks = svg("g", { transform: "translate(0,23)" });
  private readonly brushed = svg("g");
  private readonly axis = svg("svg", { height: 24 }, this.ticks, this.brushed);

  /** `body` goes under the axis. */
  constructor(
    parent: HTMLElement,
    body: HTMLElement,
    private readonly player: Player,
  ) {
    const cursor = html("div", { class: "cursor" });
    this.element.append(this.axis, body, cursor);
    parent.append(this.element);
    body.onclick = (event) => {
      const x = event.clientX - this.element.getBoundingClientRect().left;
      if (x >= NAMES_WIDTH) player.seek(this.scale.invert(x));
    };
    this.axis.ondblclick = () => player.show([0, player.end || 1]);
    player.on(["period"], () => this.draw());
    player.on(["period", "time"], () => {
      cursor.hidden = player.time < player.period[0] || player.time > player.period[1];
      cursor.style.left = `${this.scale(player.time)}px`;
    });
  }

  scale: ScaleLinear<number, number> = d3.scaleLinear();

  private draw(): void {
    const width = Math.max(this.element.clientWidth, NAMES_WIDTH + 200);
    this.scale = d3
      .scaleLinear()
      .domain(this.player.period)
      .range([NAMES_WIDTH, width - RIGHT]);
    update(this.axis, { width });
    const digits = this.scale.tickFormat(8, "~f");
    d3.select(this.ticks).call(
      d3
        .axisTop(this.scale)
        .ticks(8)
        .tickFormat((time) => `${digits(time)} s`),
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
}
