// Making elements. Strings become text nodes, so a name or a message is never read as markup.

export const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(child => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const shown = new WeakMap();

/** Rebuilds only if the data has changed, so that a click or a selection survives polling. */
export function redraw(element, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  element.replaceChildren(...[build(data)].flat().filter(Boolean));
}

/** To three significant figures. */
export const short = number => String(Number(number.toPrecision(3)));
