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

/** A field for a time such as "2.5" or "300 ms". `take` gets null for an empty one. */
function timeField(id: string, take: (time: number | null) => void): HTMLInputElement {
  const field = html("input", { id, placeholder: "a time" });
  field.onchange = () => {
    const [, digits, unit] = /^([\d.]+(?:e-?\d+)?)\s*(\S*)$/.exec(field.value.trim().toLowerCase()) ?? [];
    const time = field.value.trim() === "" ? null : +digits * UNITS[unit];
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
  const time = timeField("time", (typed) => player.seek(typed ?? 0));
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
    if (document.activeElement !== time) time.value = `${+player.time.toFixed(6)} s`;
  });
  const back = button("Back", () => player.step(-1), { id: "back" });
  const forward = button("Step", () => player.step(1), { id: "step" });
  return html("div", {}, play, back, forward, label("Move", mode), label("Speed", speed), seek, time);
}

function stops(player: Player): HTMLElement[] {
  const event = html("select", { id: "stop-event", "aria-label": "Stop at an event" });
  const time = timeField("stop-time", (typed) => {
    player.stopAt = typed;
    event.value = "";
  });
  event.onchange = () => {
    player.stopAt = event.value === "" ? null : +event.value;
    time.value = player.stopAt === null ? "" : exact(player.stopAt);
  };
  player.on(["scope"], () => {
    const { all, main } = player.moments;
    const choices = (all.length <= 60 ? all : main).slice(0, MOST_CHOICES);
    event.replaceChildren(
      option("", "or an event"),
      ...choices.map((one) => option(one.time, `${seconds(one.time)}: ${one.text}`)),
    );
  });
  return [label("Stop at", time), event];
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
    html("div", {}, ...stops(player), ...narrowing(player)),
    moment,
  );
}
