// The animated picture of the grid.
import { button, hint, html, legend, pressable, svg, update } from "../dom";
import { type Glyph, linkGlyph, linkNameGlyph, nameGlyph, nodeGlyph, talkGlyph } from "./glyphs";
import { isHost } from "./grid";
import { Layout, type Place } from "./layout";
import type { Player } from "./player";
import type { GridNode } from "./records";
import { grouped } from "../grouping";

/** Sites open by themselves while no more hosts than this are of interest. */
const FEW_HOSTS = 64;
/** In pixels. */
const FONT = 12;
const MARGIN = 30;
const ARROWS: Record<string, number[]> = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};

class GridMap {
  private readonly stage = svg("g");
  readonly element = svg(
    "svg",
    { id: "map", role: "group", tabindex: 0, "aria-label": "The grid" },
    this.stage,
  );
  private readonly zoom = d3.zoom<SVGSVGElement, unknown>();
  private readonly layout: Layout;
  private open = new Set<GridNode>();
  private glyphs: Glyph[] = [];
  /** A link's name has no place. */
  private names: [Place | null, SVGTextElement][] = [];
  private fitted: Place[] = [];

  constructor(private readonly player: Player) {
    this.layout = new Layout(player.grid);
    // The wheel alone scrolls the page.
    this.zoom
      .filter(() => (d3.event.type === "wheel" ? d3.event.ctrlKey || d3.event.shiftKey : !d3.event.button))
      .on("zoom", () => this.rescale());
    d3.select(this.element).call(this.zoom).on("dblclick.zoom", null);
    this.element.onkeydown = (event) => {
      const step = ARROWS[event.key];
      if (!step) return;
      event.preventDefault();
      const { k } = d3.zoomTransform(this.element);
      d3.select(this.element).call(this.zoom.translateBy, step[0] / k, step[1] / k);
    };
  }

  magnify(factor: number): void {
    d3.select(this.element).call(this.zoom.scaleBy, factor);
  }

  setOpen(sites: GridNode[]): void {
    this.open = new Set(sites);
    this.draw();
  }

  /** Opens what leads to the hosts of the scope, as far as the picture stays readable. */
  openForScope(): void {
    const { grid, scope } = this.player;
    const lines = [...scope.hosts].map((host) => grid.lineOf(host).slice(0, -1));
    const shared = (lines[0] ?? []).filter((site, depth) => lines.every((line) => line[depth] === site));
    this.setOpen(lines.length <= FEW_HOSTS ? lines.flat() : shared);
  }

  animate(): void {
    for (const glyph of this.glyphs) glyph.animate?.();
  }

  private toggle(site: GridNode): void {
    if (!this.open.delete(site)) this.open.add(site);
    this.draw();
    [...this.stage.querySelectorAll<SVGElement>(".node")]
      .find((shape) => shape.dataset.name === site.name)
      ?.focus({ preventScroll: true });
  }

  private draw(): void {
    const { player } = this;
    const { grid, scope } = player;
    const places = this.layout.arrange(this.open);
    const byNode = new Map(places.map((place) => [place.node, place]));
    const placeOf = (name: string): Place | undefined =>
      byNode.get(grid.lineOf(name).find((node) => !this.open.has(node)) ?? grid.node(name)!);
    const [yards, links, talks, nodes, names] = [svg("g"), svg("g"), svg("g"), svg("g"), svg("g")];
    const add = (layer: SVGElement, glyph: Glyph, isInScope = true): SVGElement => {
      glyph.element.classList.toggle("dim", !isInScope);
      if (glyph.animate) this.glyphs.push(glyph);
      return layer.appendChild(glyph.element);
    };
    this.glyphs = [];

    const ends = grid.records.links.map((link) => ({ link, a: placeOf(link.a), b: placeOf(link.b) }));
    for (const { link, a, b } of ends)
      if (a && b && a !== b) add(links, linkGlyph(link, a, b, player), scope.hasLink(link));
    for (const same of grouped(
      scope.talks,
      (talk) => `${placeOf(talk.host)?.node.name} ${placeOf(talk.peer)?.node.name}`,
    ).values()) {
      const [a, b] = [placeOf(same[0].host), placeOf(same[0].peer)];
      if (a && b && a !== b) add(talks, talkGlyph(same, a, b, player));
    }
    const hidden = grouped(
      ends.filter(({ a, b }) => a === b),
      ({ a }) => a,
    );
    for (const place of places) {
      const { node, yard } = place;
      const inside = (hidden.get(place) ?? []).map(({ link }) => link);
      const shapes = [add(nodes, nodeGlyph(place, inside, player), scope.hasNode(node.name))];
      if (yard)
        shapes.push(
          yards.appendChild(svg("circle", { class: "yard", cx: yard.x, cy: yard.y, r: yard.radius })),
        );
      if (node.kind !== "site") continue;
      for (const shape of shapes) shape.onclick = () => this.toggle(node);
      pressable(shapes[0], `${yard ? "Close" : "Open"} the site ${node.name}`, () => this.toggle(node));
    }
    const rank = ({ node }: Place): number => ["site", "vm", "host", "router"].indexOf(node.kind);
    this.names = [...places]
      .sort((a, b) => rank(a) - rank(b))
      .map((place) => [place, names.appendChild(nameGlyph(place, player))]);
    for (const { link, a, b } of ends)
      if (a && b && a !== b && link.kind === "declared")
        this.names.push([null, names.appendChild(linkNameGlyph(link, a, b))]);
    this.stage.replaceChildren(yards, links, talks, nodes, names);
    const chosen = places.filter((place) => place.node.kind !== "router" && scope.hasNode(place.node.name));
    this.fitted = scope.isAll || chosen.length === 0 ? places : chosen;
    this.fit();
    this.animate();
  }

  fit(): void {
    const circles = this.fitted.map((place) => place.yard ?? place);
    const [[left, right], [top, bottom]] = (["x", "y"] as const).map((axis) => [
      d3.min(circles, (one) => one[axis] - one.radius)!,
      d3.max(circles, (one) => one[axis] + one.radius)!,
    ]);
    const { clientWidth: width, clientHeight: height } = this.element;
    const scale = Math.min((width - 4 * MARGIN) / (right - left), (height - 2 * MARGIN) / (bottom - top), 2);
    const view = d3.zoomIdentity
      .translate(width / 2, height / 2)
      .scale(scale)
      .translate(-(left + right) / 2, -(top + bottom) / 2);
    d3.select(this.element).call(this.zoom.transform, view);
  }

  /** Names keep their size, and show where they have the room: those of sites first, and of links last. */
  private rescale(): void {
    const view = d3.zoomTransform(this.element);
    update(this.stage, { transform: view.toString(), "font-size": FONT / view.k });
    const taken = new Set<string>();
    for (const [place, name] of this.names) {
      const [x, y] = ["x", "y"].map((axis) => (+name.getAttribute(axis)! * view.k) / FONT);
      const half = 0.31 * name.textContent!.length;
      const middle = 2 * (y + (place?.yard ? -0.8 : 0.7));
      const cells = d3
        .cross(d3.range(Math.floor(x - half), x + half), d3.range(Math.round(middle - 1), middle + 1))
        .map(String);
      const hasRoom =
        (!place || !isHost(place.node) || place.room * view.k >= 1.5 * FONT * half) &&
        !cells.some((cell) => taken.has(cell));
      if (hasRoom) for (const cell of cells) taken.add(cell);
      name.style.display = hasRoom ? "" : "none";
    }
  }
}

export function showMap(parent: HTMLElement, player: Player): void {
  const map = new GridMap(player);
  const sites = player.grid.records.nodes.filter((node) => node.kind === "site");
  parent.append(
    html("h2", {}, "The grid"),
    map.element,
    legend([
      ["busy cores", "var(--core)"],
      ["traffic", "var(--flow)"],
      ["queue of packets or threads", "var(--queue)"],
      ["down, failed or dropping", "var(--bad)"],
      ["connection of the followed job", "#8e44ad"],
    ]),
    html(
      "p",
      {},
      button("Open all sites", () => map.setOpen(sites), { id: "open-all" }),
      button("Close all", () => map.setOpen([]), { id: "close-all" }),
      button("Zoom in", () => map.magnify(1.5), { id: "map-in" }),
      button("Zoom out", () => map.magnify(1 / 1.5)),
      button("Fit", () => map.fit()),
    ),
    hint(
      "Click a site to open or close it. Drag or use the arrow keys to move, and turn the wheel with Ctrl to zoom. Point at anything for its numbers.",
    ),
  );
  player.on(["scope"], () => map.openForScope());
  player.on(["time"], () => map.animate());
  window.addEventListener("resize", () => map.fit());
}
