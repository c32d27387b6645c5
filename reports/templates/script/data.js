// The files of this folder are joined into one module, in the order that page.html gives.
document.body.ariaBusy = "true";

const bytes = Uint8Array.from(atob(document.getElementById("data").textContent), (char) => char.charCodeAt(0));
const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
const figures = new Map(data.figures.map((figure) => [figure.name, figure]));

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Strings among the children become text, never markup.
function make(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "g", "path", "circle"].includes(tag);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function swatch({ colour, dash }) {
  const line = make("path", { d: "M0 4H24", stroke: colour, "stroke-dasharray": dash.join(" ") });
  return make("svg", { class: "swatch", viewBox: "0 0 24 8", "aria-hidden": true }, line);
}
