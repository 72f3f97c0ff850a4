// Builds elements. Strings always become text nodes, so users' text is never read as markup.

/** @typedef {Record<string, any> | null} Attributes One whose name starts with "on" is a listener. */
/** @typedef {Node | string | false | null | undefined | readonly unknown[]} Content */

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes?: Attributes, ...children: Content[]) => HTMLElementTagNameMap[Tag]} */
export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Content[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Replace an element's children, leaving out null and false.
 * @template {Element} Parent
 * @param {Parent} element
 * @param {Content[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

let ids = 0;
export const uniqueId = () => `id-${++ids}`;
