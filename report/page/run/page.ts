// A run's page.
import { html } from "../dom";
import { blockedTraffic } from "./blocked";
import { consumption } from "./consumption";
import { controls } from "./controls";
import { jobsInSum, outcome, provenance } from "./facts";
import { Grid } from "./grid";
import { showMap } from "./map";
import { Player } from "./player";
import { type Records, unpackSeries } from "./records";
import { showTimeline } from "./timeline";
import { showUsage } from "./usage";

export function showRun(main: HTMLElement, records: Records): void {
  unpackSeries(records);
  const player = new Player(new Grid(records));
  // A failure is what the reader has come for.
  if (records.run.status !== "ok") player.seek(player.end);
  const moving = html("div", {}, controls(player));
  main.append(
    ...outcome(records),
    ...jobsInSum(player),
    moving,
    ...consumption(player),
    ...blockedTraffic(records.blocked),
    ...provenance(records),
  );
  showMap(moving, player);
  showTimeline(moving, player);
  showUsage(moving, player);
  window.addEventListener("resize", () => player.show(player.period));
}
