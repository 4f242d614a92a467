// Building blocks of the pages. Text only ever becomes a text node or an attribute's value.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value); // the page's policy forbids the attribute
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces an element's content. If the focus was on something with a data-key, it moves to its successor. */
export function replace(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  const scrolled = [...element.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
  element.replaceChildren();
  fill(element, {}, children);
  element.querySelectorAll(".scroll").forEach((box, i) => box.scrollTo(...scrolled[i] ?? [0, 0]));
  if (key) [...element.querySelectorAll("[data-key]")].find((next) => next.dataset.key === key)?.focus({preventScroll: true});
}

export const card = (title, ...children) => h("section", {class: "card"}, title && h("h2", {}, title), children);
export const code = (text) => h("code", {}, text);
export const muted = (...children) => h("p", {class: "muted"}, children);
export const empty = (what, ...remedy) => h("div", {class: "empty"}, h("strong", {}, what), h("p", {}, remedy));
export const failure = (error) => h("div", {class: "failure", role: "alert"}, h("strong", {}, error.title ?? "Something went wrong"), h("p", {}, error.message));
export const warnings = (all = []) => all.map((w) => h("p", {class: "warning"}, w.message));
export const scroller = (label, content) => h("div", {class: "scroll", tabindex: 0, role: "region", "aria-label": label, "data-key": label}, content);

/** A column is a name, or {name, numeric, heading, sort}. */
export function table(label, columns, rows) {
  columns = columns.map((c) => typeof c === "string" ? {name: c} : c);
  return scroller(label, h("table", {},
    h("thead", {}, h("tr", {}, columns.map((c) => h("th", {scope: "col", class: c.numeric && "numeric", "aria-sort": c.sort}, c.heading ?? c.name)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, i) => h("td", {class: columns[i].numeric && "numeric"}, cell)))))));
}

export const field = (label, control) => h("label", {class: "field"}, h("span", {}, label), control);
export const input = (name, value, more = {}) => h("input", {name, value, "data-key": name, autocomplete: "off", spellcheck: "false", ...more});

/** Options are [value, label] pairs, or values. The chosen one is added if it is not among them. */
export function select(name, options, chosen, more = {}) {
  options = options.map((option) => Array.isArray(option) ? option : [option, option]);
  if (chosen && !options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
  return h("select", {name, "data-key": name, ...more}, options.map(([value, label]) => h("option", {value, selected: value === chosen}, label)));
}

/** Submit gets the form's values by name. */
export function form(submit, button, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", {class: "controls", onsubmit}, children, h("button", {class: "primary", "data-key": button}, button));
}

export const colour = (index) => `var(--series-${index % 8})`;
export const swatch = (index) => h("span", {class: "swatch", style: {background: colour(index)}});
export const bar = (share, index = 0) => h("span", {class: "bar", style: {width: `${Math.max(0, Math.min(100, 100 * share))}%`, background: colour(index)}});
