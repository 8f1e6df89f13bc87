// The state that all views of a run share: the time, how it moves, and what is looked at.
import type { Grid } from "./grid";
import { type Moment, momentsOf } from "./moments";
import { Scope } from "./scope";
import type { Period } from "./series";
import { idleStretches, type TimeScale, timeScale } from "./time_scale";

/** At normal speed, in real seconds: the period that is shown, and one step from event to event. */
const PLAYING_TIME = 20;
const STEP_TIME = 0.6;
/** A step in linear time, as a part of the period. */
const STEP = 0.01;

const byTime = d3.bisector((moment: Moment) => moment.time);

type Topic = "time" | "scope" | "period";

export class Player {
  readonly end: number;
  time = 0;
  /** The part of the run that the charts show. */
  period: Period;
  scale: TimeScale;
  readonly idleStretches: Period[];
  folds: Period[] = [];
  scope: Scope;
  moments: ReturnType<typeof momentsOf>;
  speed = 1;
  byEvent = false;
  stopAt: number | null = null;
  /** Real seconds of playing so far, which move the dots. */
  played = 0;
  private hasLeftStop = false;
  private timer: { stop(): void } | null = null;
  private readonly listeners: [Topic, () => void][] = [];

  constructor(readonly grid: Grid) {
    this.end = grid.records.run.end;
    this.period = [0, this.end || 1];
    this.scope = new Scope(grid);
    this.moments = momentsOf(grid.records, this.scope);
    this.idleStretches = idleStretches(
      grid.records,
      this.moments.main.map((moment) => moment.time),
    );
    this.scale = timeScale(this.period, []);
  }

  get isPlaying(): boolean {
    return this.timer !== null;
  }

  /** Playing then begins at the start, as it could never reach the stop. */
  get isPastStop(): boolean {
    return this.stopAt !== null && this.stopAt < this.time && !this.hasLeftStop;
  }

  setStop(time: number | null): void {
    [this.stopAt, this.hasLeftStop] = [time, false];
    this.tell("time");
  }

  /** Calls `listener` now, and at each change. */
  on(topics: Topic[], listener: () => void): void {
    for (const topic of topics) this.listeners.push([topic, listener]);
    listener();
  }

  seek(time: number): void {
    this.time = Math.min(Math.max(time, 0), this.end);
    this.tell("time");
  }

  show(period: Period): void {
    this.period = period;
    this.scale = timeScale(period, this.folds);
    this.tell("period");
  }

  showAll(): void {
    this.show([0, this.end || 1]);
  }

  /** About the present time, if that is in sight. */
  zoom(factor: number): void {
    const [from, to] = this.period;
    const middle = this.time >= from && this.time <= to ? this.time : (from + to) / 2;
    const length = Math.max(Math.min((to - from) / factor, this.end || 1), 1e-9);
    const start = Math.max(Math.min(middle - length / 2, this.end - length), 0);
    this.show([start, start + length]);
  }

  fold(isOn: boolean): void {
    this.folds = isOn ? this.idleStretches : [];
    this.show(this.period);
  }

  narrow(filter: string, followed: string): void {
    if (followed !== this.scope.followed) this.moveToJob(followed);
    this.scope = new Scope(this.grid, filter, followed);
    this.moments = momentsOf(this.grid.records, this.scope);
    this.tell("scope");
    this.tell("time");
  }

  latestMoment(): Moment | undefined {
    return this.moments.all[byTime.right(this.moments.all, this.time) - 1];
  }

  step(direction: 1 | -1): void {
    this.pause();
    this.seek(this.byEvent ? this.nextEvent(direction) : this.after(direction * STEP));
  }

  play(): void {
    if (this.time >= this.end || this.isPastStop) this.time = 0;
    let [before, waited] = [0, 0];
    this.timer = d3.timer((elapsed) => {
      const passed = (elapsed - before) / 1000;
      before = elapsed;
      this.played += passed;
      waited += passed * this.speed;
      if (!this.byEvent) this.moveTo(this.after(waited / PLAYING_TIME));
      else this.moveTo(waited < STEP_TIME ? this.time : this.nextEvent(1));
      if (!this.byEvent || waited >= STEP_TIME) waited = 0;
    });
    this.tell("time");
  }

  pause(): void {
    this.timer?.stop();
    this.timer = null;
    this.tell("time");
  }

  /** The time that lies this part of a chart's width ahead. */
  private after(part: number): number {
    return part === 0 ? this.time : this.scale.invert(this.scale(this.time)! + part);
  }

  private moveToJob(name: string): void {
    const jobs = this.grid.records.jobs.filter((job) => job.name === name && job.start !== null);
    const [start, end] = [d3.min(jobs, (job) => job.start!), d3.max(jobs, (job) => job.end ?? this.end)];
    if (start === undefined || end === undefined) return this.showAll();
    const margin = Math.max((end - start) / 20, 1e-6);
    this.time = start;
    this.show([Math.max(start - margin, 0), end + margin]);
  }

  private nextEvent(direction: 1 | -1): number {
    const { all } = this.moments;
    return direction > 0
      ? (all[byTime.right(all, this.time)]?.time ?? this.end)
      : (all[byTime.left(all, this.time) - 1]?.time ?? 0);
  }

  private moveTo(time: number): void {
    const stop = this.stopAt !== null && this.stopAt > this.time ? Math.min(this.stopAt, this.end) : this.end;
    this.seek(Math.min(time, stop));
    if (time < stop) return;
    this.hasLeftStop = stop === this.stopAt;
    this.pause();
  }

  private tell(topic: Topic): void {
    for (const [wanted, listener] of this.listeners) if (wanted === topic) listener();
  }
}
