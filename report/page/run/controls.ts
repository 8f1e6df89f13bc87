// The bar that drives the player.
import { button, type Content, html } from "../dom";
import { counted, seconds } from "../format";
import type { Player } from "./player";

const MOST_CHOICES = 1000;
const UNITS: Record<string, number> = {
  "": 1,
  ns: 1e-9,
  us: 1e-6,
  µs: 1e-6,
  ms: 1e-3,
  s: 1,
  min: 60,
  h: 3600,
  d: 86400,
};

const label = (text: string, ...content: Content[]): HTMLElement => html("label", {}, `${text} `, ...content);
const option = (value: string | number, text: string): HTMLElement => html("option", { value }, text);
const exact = (time: number): string => `${+time.toFixed(9)} s`;

/** "2.5", "300 ms" or "3,000 s". A comma that does not stand before three digits could be a decimal one. */
function parseTime(text: string): number {
  const [, digits, unit] =
    /^((?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:e-?\d+)?)\s*(\S*)$/.exec(text.toLowerCase()) ?? [];
  return digits ? +digits.replace(/,/g, "") * UNITS[unit] : NaN;
}

function setField(field: HTMLInputElement, text: string): void {
  field.value = text;
  field.setCustomValidity("");
}

/** `take` gets null for an empty field. */
function timeField(id: string, take: (time: number | null) => void): HTMLInputElement {
  const field = html("input", { id, placeholder: "a time" });
  field.oninput = () => field.setCustomValidity("");
  field.onchange = () => {
    const time = field.value.trim() === "" ? null : parseTime(field.value.trim());
    field.setCustomValidity(Number.isNaN(time) ? "Write a time such as 2.5 s or 300 ms." : "");
    if (field.reportValidity()) take(time);
  };
  return field;
}

function motion(player: Player): HTMLElement {
  const play = button("Play", () => (player.isPlaying ? player.pause() : player.play()), { id: "play" });
  const seek = html("input", {
    id: "seek",
    type: "range",
    min: 0,
    max: player.end,
    step: "any",
    "aria-label": "Time",
  });
  seek.oninput = () => player.seek(+seek.value);
  const showTime = (): void => setField(time, `${+player.time.toFixed(6)} s`);
  const time = timeField("time", (typed) => {
    player.seek(typed ?? 0);
    showTime();
  });
  time.setAttribute("aria-label", "Go to a time");
  const speed = html(
    "select",
    { id: "speed" },
    ...[0.01, 0.1, 0.25, 0.5, 1, 2, 4, 16].map((one) => option(one, `${one}×`)),
  );
  speed.value = "1";
  speed.onchange = () => (player.speed = +speed.value);
  const mode = html("select", { id: "mode" }, option("time", "in linear time"), option("event", "by event"));
  mode.onchange = () => (player.byEvent = mode.value === "event");
  player.on(["time"], () => {
    play.textContent = player.isPlaying ? "Pause" : "Play";
    seek.value = String(player.time);
    if (document.activeElement !== time) showTime();
  });
  const back = button("Back", () => player.step(-1), { id: "back" });
  const forward = button("Step", () => player.step(1), { id: "step" });
  return html("div", {}, play, back, forward, label("Move", mode), label("Speed", speed), seek, time);
}

function stops(player: Player): HTMLElement[] {
  const event = html("select", { id: "stop-event", "aria-label": "Stop at an event" });
  const time = timeField("stop-time", (typed) => {
    player.setStop(typed);
    event.value = "";
  });
  event.onchange = () => {
    player.setStop(event.value === "" ? null : +event.value);
    setField(time, player.stopAt === null ? "" : exact(player.stopAt));
  };
  player.on(["scope"], () => {
    const { all, main } = player.moments;
    const choices = (all.length <= 60 ? all : main).slice(0, MOST_CHOICES);
    event.replaceChildren(
      option("", "or an event"),
      ...choices.map((one) => option(one.time, `${seconds(one.time)}: ${one.text}`)),
    );
    event.value = choices.some((one) => one.time === player.stopAt) ? String(player.stopAt) : "";
  });
  const note = html("span", { id: "stop-note", class: "hint", role: "status" });
  player.on(["time"], () => {
    const isBeyond = player.stopAt !== null && player.stopAt > player.end;
    note.textContent = isBeyond
      ? "The run ends before that."
      : player.isPastStop && !player.isPlaying
        ? "That has passed, so Play begins at the start."
        : "";
  });
  return [label("Stop at", time), event, note];
}

function narrowing(player: Player): HTMLElement[] {
  const { nodes, jobs } = player.grid.records;
  const places = [...nodes.filter((node) => node.kind === "site"), ...player.grid.hosts].slice(
    0,
    MOST_CHOICES,
  );
  const filter = html("input", {
    id: "filter",
    type: "search",
    list: "places",
    placeholder: "hosts or sites",
  });
  const names = [...new Set(jobs.map((job) => job.name))];
  const follow = html(
    "select",
    { id: "follow" },
    option("", "no job"),
    ...names.map((name) => option(name, name)),
  );
  filter.oninput = follow.onchange = () => player.narrow(filter.value, follow.value);
  const count = html("span", { id: "count", class: "hint" });
  player.on(["scope"], () => {
    count.textContent = `${d3.format(",")(player.scope.hosts.size)} of ${counted(player.grid.hosts.length, "host")}`;
  });
  const list = html("datalist", { id: "places" }, ...places.map((node) => option(node.name, "")));
  return [label("Show", filter), list, label("Follow", follow), count];
}

function folding(player: Player): HTMLElement[] {
  if (player.idleStretches.length === 0) return [];
  const box = html("input", { id: "fold", type: "checkbox" });
  box.onchange = () => player.fold(box.checked);
  return [html("label", {}, box, " Fold idle time")];
}

export function controls(player: Player): HTMLElement {
  const moment = html("p", { id: "moment", class: "hint" });
  player.on(["time"], () => {
    const latest = player.latestMoment();
    moment.textContent = latest ? `At ${seconds(latest.time)}: ${latest.text}` : "";
  });
  return html(
    "section",
    { id: "controls" },
    motion(player),
    html("div", {}, ...stops(player), ...narrowing(player), ...folding(player)),
    moment,
  );
}
