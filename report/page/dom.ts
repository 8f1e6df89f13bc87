// Builds elements. A string always becomes text, never markup.

export type Content = Node | string;
type Attributes = Record<string, string | number>;

function fill<E extends Element>(element: E, attributes: Attributes, content: Content[]): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...content);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...content: Content[]
): HTMLElementTagNameMap[Tag] {
  return fill(document.createElement(tag), attributes, content);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...content: Content[]
): SVGElementTagNameMap[Tag] {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

export function update(element: Element, attributes: Attributes): void {
  fill(element, attributes, []);
}

export function button(label: string, action: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const element = html("button", { type: "button", ...attributes }, label);
  element.onclick = action;
  return element;
}

/** Makes a shape or a text work as a button, by mouse and by keyboard. */
export function pressable(element: HTMLElement | SVGElement, label: string, action: () => void): void {
  update(element, { tabindex: 0, role: "button", "aria-label": label });
  element.onclick = action;
  element.onkeydown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
}

export function choice(
  label: string,
  options: string[],
  chosen: string,
  take: (value: string) => void,
): HTMLElement {
  const select = html(
    "select",
    { "aria-label": label },
    ...options.map((one) => html("option", { value: one }, one)),
  );
  select.value = chosen;
  select.onchange = () => take(select.value);
  return html("label", {}, `${label} `, select);
}

export function hint(text: string): HTMLElement {
  return html("p", { class: "hint" }, text);
}

export function table(id: string, heads: string[], rows: Content[][]): HTMLElement {
  const body = html("tbody");
  for (const row of rows) body.append(html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
  const head = html("thead", {}, html("tr", {}, ...heads.map((text) => html("th", {}, text))));
  return html("div", { class: "table" }, html("table", { id }, head, body));
}

export function legend(entries: [label: string, colour: string][]): HTMLElement {
  const items = entries.map(([label, colour]) =>
    html("span", {}, html("i", { style: `background: ${colour}` }), label, " "),
  );
  return html("p", { class: "legend hint" }, ...items.flatMap((item) => [item, " "]));
}

/** The title and the banner with which every page opens. */
export function heading(name: string, isOk: boolean, ...content: Content[]): HTMLElement[] {
  document.title = `${name} · vgrid`;
  return [
    html("h1", {}, name),
    html("section", { id: "outcome", class: isOk ? "outcome ok" : "outcome" }, ...content),
  ];
}

export function download(name: string, type: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
}
