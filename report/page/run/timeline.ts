// A lane for each host, job and process. Only the lanes in sight are drawn.
import { hint, html, legend, pressable } from "../dom";
import { counted, seconds } from "../format";
import { ACTIVITIES, secondsSpent } from "./activities";
import type { Player } from "./player";
import type { Job, Life } from "./records";
import { grouped } from "../grouping";
import { resample, type Span } from "./series";
import { EVENT_COLOURS, TimeAxis } from "./time_axis";

/** In pixels, as in style.css. */
const HEIGHT = 20;
const LANES_IN_SIGHT = 24;
/** With no more than this, all jobs start unfolded. */
const FEW_PROCESSES = 30;

interface Lane {
  kind: "host" | "job" | "process";
  name: string;
  host: string;
  life?: Life;
  job?: Job;
}

class Timeline {
  private readonly canvas = html("canvas");
  private readonly sheet = html("div");
  private readonly box = html(
    "div",
    { id: "lanes", tabindex: 0, "aria-label": "Jobs and processes" },
    this.canvas,
    this.sheet,
  );
  private readonly axis: TimeAxis;
  private readonly processes;
  private unfolded = new Set<Job>();
  private lanes: Lane[] = [];
  showsProvisioning = false;

  constructor(
    parent: HTMLElement,
    private readonly player: Player,
  ) {
    this.processes = grouped(
      [...player.grid.records.processes].sort((a, b) => a.start! - b.start! || a.pid - b.pid),
      (process) => process.job,
    );
    this.axis = new TimeAxis(parent, this.box, player);
    this.box.onscroll = () => this.draw();
    player.on(["scope"], () => this.reset());
    player.on(["period"], () => this.draw());
  }

  reset(): void {
    const jobs = this.jobs();
    const isFew = d3.sum(jobs, (job) => this.processes.get(job.id)?.length) <= FEW_PROCESSES;
    this.unfolded = new Set(isFew ? jobs : []);
    this.list();
  }

  private jobs(): Job[] {
    const { scope, grid } = this.player;
    const matters = (job: Job): boolean =>
      !job.provisions ||
      this.showsProvisioning ||
      job.id === grid.records.run.culprit ||
      job.name === scope.followed;
    return scope.jobs.filter((job) => job.start !== null && matters(job));
  }

  private list(): void {
    // A job has a lane on each host on which it has processes.
    const byHost = grouped(
      this.jobs().flatMap((job) => {
        const hosts = new Set([job, ...(this.processes.get(job.id) ?? [])].map((life) => life.host));
        return [...hosts].filter((host) => this.player.scope.hosts.has(host)).map((host) => ({ host, job }));
      }),
      ({ host }) => host,
    );
    this.lanes = [];
    for (const { name: host } of this.player.grid.hosts.filter(({ name }) => byHost.has(name))) {
      this.lanes.push({ kind: "host", name: host, host });
      for (const { job } of byHost.get(host)!.sort((a, b) => a.job.start! - b.job.start!)) {
        const processes = (this.processes.get(job.id) ?? []).filter((process) => process.host === host);
        const mark = processes.length === 0 ? "" : this.unfolded.has(job) ? "▾ " : "▸ ";
        this.lanes.push({ kind: "job", name: mark + job.name, host, life: job, job });
        if (this.unfolded.has(job))
          for (const life of processes)
            this.lanes.push({ kind: "process", name: `${life.pid} ${life.command}`, host, life });
      }
    }
    this.sheet.style.height = `${this.lanes.length * HEIGHT}px`;
    this.draw();
  }

  private draw(): void {
    const first = Math.max(
      Math.min(Math.floor(this.box.scrollTop / HEIGHT), this.lanes.length - LANES_IN_SIGHT),
      0,
    );
    const lanes = this.lanes.slice(first, first + LANES_IN_SIGHT);
    const [left, width] = this.axis.edges;
    const height = lanes.length * HEIGHT;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.canvas.style, {
      top: `${first * HEIGHT}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
    const pen = this.canvas.getContext("2d")!;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.rect(left, 0, width - left, height);
    pen.clip();
    for (const lane of lanes) {
      this.paint(pen, lane);
      pen.translate(0, HEIGHT);
    }
    const focused = this.sheet.querySelector<HTMLElement>(".lane:focus-within")?.dataset.key;
    const labels = lanes.map((lane, i) => this.label(lane, first + i));
    this.sheet.replaceChildren(...labels);
    if (focused)
      labels
        .find((label) => label.dataset.key === focused)
        ?.querySelector("span")
        ?.focus({ preventScroll: true });
  }

  private paint(pen: CanvasRenderingContext2D, { kind, host, life }: Lane): void {
    const { grid, end } = this.player;
    const { scale } = this.axis;
    const [left, right] = this.axis.edges;
    const [top, height] = kind === "job" ? [2, 16] : [5, 11];
    const bar = (colour: string, from: number, to: number, least = 1): void => {
      const [x1, x2] = [from, to].map((time) => Math.round(Math.min(Math.max(scale(time)!, 0), 2 * right)));
      pen.fillStyle = colour;
      pen.fillRect(Math.min(x1, x2 - least), top, Math.max(x2 - x1, least), height);
    };
    // A column of pixels shows the means of its time, however many spans lie in it.
    const stack = (spans: Span[], colours: string[], whole: number): void => {
      const floors: number[] = new Array(right - left).fill(top + height);
      colours.forEach((colour, quantity) => {
        pen.fillStyle = colour;
        resample([spans], quantity, this.player.scale, floors.length).forEach((mean, x) => {
          const rise = (height * mean) / whole;
          if (rise > 0) pen.fillRect(left + x, (floors[x] -= rise), 1, rise);
        });
      });
    };
    if (!life) {
      const node = grid.node(host)!;
      stack(node.use, ["#5d6877"], node.cores!);
      for (const [from, to] of grid.outages(host)) bar("#c6282880", from, Math.min(to, end));
      return;
    }
    const last = life.end ?? end;
    const isBrief = scale(last)! - scale(life.start!)! < 2;
    bar(isBrief ? "#8793a3" : ACTIVITIES[4][1], life.start!, last, 2);
    stack(
      life.activity,
      ACTIVITIES.slice(0, 4).map(([, colour]) => colour),
      1,
    );
    for (const [from, to] of grid.outages(life.host))
      if (from < last && to > life.start!)
        bar(ACTIVITIES[5][1], Math.max(from, life.start!), Math.min(to, last));
    if (life.exit) bar("#c62828", last, last, 3);
  }

  private label({ kind, name, host, life, job }: Lane, number: number): HTMLElement {
    const text = html("span", {}, name);
    const lines = [name];
    if (life) {
      lines.push(
        `from ${seconds(life.start!)}` +
          (life.end === null ? " on" : ` to ${seconds(life.end)}, exit ${life.exit}`),
      );
      lines.push(
        ...(secondsSpent(life, this.player.grid)?.map((time, i) => `${ACTIVITIES[i][0]}: ${seconds(time)}`) ??
          []),
      );
    }
    if (job) {
      text.setAttribute("aria-expanded", String(this.unfolded.has(job)));
      pressable(text, lines.join(", "), () => {
        if (!this.unfolded.delete(job)) this.unfolded.add(job);
        this.list();
      });
    }
    return html(
      "div",
      {
        class: `lane ${kind}`,
        "data-key": job ? `${job.id} ${host}` : "",
        style: `top: ${number * HEIGHT}px`,
        title: lines.join("\n"),
      },
      text,
    );
  }
}

export function showTimeline(parent: HTMLElement, player: Player): void {
  const { jobs, processes, run } = player.grid.records;
  parent.append(
    html("h2", {}, "Jobs and processes"),
    legend([...ACTIVITIES, ["a host's busy cores", "#5d6877"], ...EVENT_COLOURS]),
  );
  const timeline = new Timeline(parent, player);
  parent.append(
    hint(
      "Click a job for its processes, and a bar to go to that time. Drag along the axis to zoom, and double-click it to go back.",
    ),
  );
  if (processes.length < run.processes)
    parent.append(
      hint(
        `These are the ${counted(processes.length, "process")} that lived longest, of ${d3.format(",")(run.processes)}.`,
      ),
    );
  if (!jobs.some((job) => job.provisions)) return;
  const choice = html("input", { id: "provisioning", type: "checkbox" });
  choice.onchange = () => {
    timeline.showsProvisioning = choice.checked;
    timeline.reset();
  };
  parent.append(html("label", { class: "hint" }, choice, " Show the jobs that provision hosts"));
  if (jobs.every((job) => job.provisions || job.kind === "service")) choice.click();
}
