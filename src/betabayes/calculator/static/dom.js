// DOM utilities. Strings are always inserted as text nodes, never parsed as markup.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// Skips an unchanged text, whose replacement would invalidate the layout.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function createElement(namespace, tag, attributes = {}, ...children) {
  const element = setAttributes(document.createElementNS(namespace, tag), attributes);
  element.append(...children);
  return element;
}

export const createHtml = createElement.bind(null, "http://www.w3.org/1999/xhtml");
export const createSvg = createElement.bind(null, "http://www.w3.org/2000/svg");

// Returns an SVG text element with a line for each of `lines`.
export function createTextLines(attributes, [firstLine, ...otherLines], lineHeight) {
  return createSvg("text", attributes, firstLine, ...otherLines.map((line) => createSvg("tspan", { x: attributes.x, dy: lineHeight }, line)));
}

// Like `replaceChildren`, but updates matching nodes in place, which preserves the focus and the selection.
export function patchChildren(parent, children) {
  children.forEach((newNode, index) => {
    const oldNode = parent.childNodes[index];
    if (!oldNode) parent.append(newNode);
    else if (oldNode.nodeName !== newNode.nodeName) oldNode.replaceWith(newNode);
    else if (oldNode.isEqualNode(newNode)) return;
    else if (oldNode instanceof Text) oldNode.data = newNode.data;
    else patchElement(oldNode, newNode);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function patchElement(target, source) {
  for (const name of target.getAttributeNames()) {
    if (!source.hasAttribute(name)) target.removeAttribute(name);
  }
  for (const { name, value } of source.attributes) {
    if (target.getAttribute(name) !== value) target.setAttribute(name, value);
  }
  patchChildren(target, [...source.childNodes]);
}

// Must match `get_series_color` in charts.py.
const COLOR_COUNT = 7;
export const getSeriesColor = (index) => `c${index % COLOR_COUNT}`;

export function findUnusedColorIndex(usedTexts, firstIndex) {
  let index = firstIndex;
  while (usedTexts.includes(String(index))) index++;
  return index;
}
