// Making elements. Strings become text nodes, so a name or a message is never read as markup.

/** The element with this id. */
export const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(child => child || child === 0));
  return element;
}

/** An HTML element. Children may be elements, strings or lists of them, and falsy ones are left out. */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** Like `html`, for an SVG element. */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A button that calls `onclick`. */
export const button = (children, attributes, onclick) => Object.assign(html("button", attributes, children), { onclick });

/** A grey paragraph, for a panel that has nothing to show. */
export const quiet = text => html("p", { class: "quiet" }, text);

const shown = new WeakMap();

/** Rebuilds only if the data has changed, so that a click or a selection survives polling. */
export function redraw(element, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  element.replaceChildren(...[build(data)].flat().filter(Boolean));
}

/** Sets an input only when `value` changes, so that polling does not undo what is being typed. */
export function setValue(input, value) {
  if (input.dataset.shown !== String(value)) input.value = input.dataset.shown = value;
}

/** A key's or a column's name, with spaces for its underscores. */
export const spoken = name => name.replaceAll("_", " ");

/** The nearest number to `value` from `low` to `high`. */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** To three significant figures. */
export const short = number => String(Number(number.toPrecision(3)));
