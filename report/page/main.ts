// The script of report.html, for a run or a sweep.
import { showRun } from "./run/page";
import type { Records } from "./run/records";
import type { Sweep } from "./sweep/data";
import { showSweep } from "./sweep/page";

const data: Records | Sweep = JSON.parse(document.getElementById("data")!.textContent!);
const main = document.querySelector("main")!;
if ("sweep" in data) showSweep(main, data);
else showRun(main, data);
// For bench/records: the milliseconds since the page was asked for, once it has been laid out.
main.getBoundingClientRect();
main.dataset.shown = String(performance.now());
