// Where a run's energy and money went.
import { html, table } from "../dom";
import { joules, plain } from "../format";
import type { Player } from "./player";
import type { Consumer } from "./records";

const ROWS = 10;

/** The columns that say something about this run, each with its text for what some consumers have used together. */
export function consumptionColumns(run: Consumer): [head: string, text: (all: Consumer[]) => string][] {
  const columns: ReturnType<typeof consumptionColumns> = [];
  if (run.joules) columns.push(["energy", (all) => joules(d3.sum(all, (one) => one.joules))]);
  if (run.cost) columns.push(["cost", (all) => plain(d3.sum(all, (one) => one.cost))]);
  return columns;
}

export function consumption(player: Player): HTMLElement[] {
  const { run, links } = player.grid.records;
  const columns = consumptionColumns(run);
  if (columns.length === 0) return [];
  const listed = (kind: string, all: (Consumer & { name: string })[]): HTMLElement[] => {
    const used = all
      .filter((one) => one.joules || one.cost)
      .sort((a, b) => b.cost! - a.cost! || b.joules! - a.joules!);
    const row = (name: string, some: Consumer[]): string[] => [
      name,
      ...columns.map(([, text]) => text(some)),
    ];
    const rows = [...used.slice(0, ROWS).map((one) => row(one.name, [one])), row(`all ${kind}s`, used)];
    return used.length === 0
      ? []
      : [table(`${kind}-consumption`, [kind, ...columns.map(([head]) => head)], rows)];
  };
  const place = html("div", { class: "side-by-side" });
  player.on(["scope"], () => {
    const { grid, scope } = player;
    place.replaceChildren(
      ...listed(
        "host",
        grid.hosts.filter((host) => scope.hosts.has(host.name)),
      ),
      ...listed(
        "link",
        links.filter((link) => scope.hasLink(link)),
      ),
    );
  });
  return [html("h2", {}, "Energy and money"), place];
}
