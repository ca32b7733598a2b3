export const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes, so an id or a title is never read as markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
