// Each figure on the page has a `place`, which holds an element for each of its panels.
const places = all("[data-figure], [data-choice]");
const panels = new Map(); // a panel's element → its figure, its data, and its `drawing`
const outdated = new Set();
const compiled = new Map();
// Errors only: Vega warns of every empty layer.
const EMBED = { actions: false, tooltip: false, hover: false, defaultStyle: false, renderer: "svg", logLevel: 1 };

const figureAt = (place) => figures.get(place.dataset.figure ?? chosen(place.dataset.choice));
const axisOf = (figure) => (chosen("axis") in figure.charts ? chosen("axis") : Object.keys(figure.charts)[0]);
const parameters = () => Object.entries(switches()).map(([name, value]) => ({ name, value }));

function shownRows(panel, axis) {
  const shown = new Set(shownAlgorithms());
  const hasAxis = (row) => row.level || [row[axis]].flat().some((x) => x !== null);
  return panel.rows.filter((row) => shown.has(row.algorithm) && hasAxis(row));
}

function layOut(place) {
  const figure = figureAt(place);
  if (panels.get(place.firstChild)?.figure === figure) return;
  for (const old of place.children) [panels, outdated].forEach((kept) => kept.delete(old));
  place.replaceChildren(...figure.panels.map((panel) => panelElement(figure, panel)));
  const section = place.closest("section");
  section.querySelector(".note")?.replaceChildren(figure.note);
  const listed = all("#legend label").map((label) => label.textContent);
  const key = figure.series.every(({ name }) => listed.includes(name)) ? [] : figure.series;
  section.querySelector(".series")?.replaceChildren(...key.map((line) => make("span", {}, swatch(line), line.name)));
}

function panelElement(figure, panel) {
  const element = document.getElementById("panel").content.firstElementChild.cloneNode(true);
  element.querySelector("h3").append(panel.title);
  element.querySelector("h3").title = panel.environment ?? panel.title;
  element.querySelector("h3 + span").append([panel.lead, ...panel.notes].filter(Boolean).join("; "));
  element.querySelector(".chart").ariaLabel = `${panel.title}: the arrow keys read out its values`;
  panels.set(element, { figure, panel, views: {} });
  return element;
}

// Compiling takes longer than drawing, so all the panels of a figure share it.
async function newView(figure, chart) {
  const config = { ...figure.frames.all.config, background: null };
  const size = { height: chart.height.step ? chart.height : 210, autosize: { type: "fit-x", contains: "padding" } };
  const spec = { ...chart, ...size, config, params: parameters(), data: { name: "rows" } };
  const mode = compiled.has(chart) ? "vega" : "vega-lite";
  const patch = (spec) => ({ ...spec, legends: [] });
  const { view, vgSpec } = await vegaEmbed(make("div"), compiled.get(chart) ?? spec, { ...EMBED, mode, patch });
  compiled.set(chart, vgSpec);
  return view.finalize(); // which only stops it from listening to events
}

async function draw(element) {
  const [entry, chart] = [panels.get(element), element.querySelector(".chart")];
  const axis = axisOf(entry.figure);
  const rows = shownRows(entry.panel, axis);
  entry.drawing = null;
  if (!rows.length) {
    const isHidden = entry.panel.rows.some((row) => !shownAlgorithms().includes(row.algorithm));
    const why = isHidden ? "Nothing to draw for the algorithms that are shown." : "Nothing of this kind was recorded here.";
    return chart.replaceChildren(make("p", {}, why));
  }
  const view = (entry.views[axis] ??= await newView(entry.figure, entry.figure.charts[axis]));
  for (const { name, value } of parameters()) view.signal(name, value);
  await view.width(entry.width).data("rows", rows.map((row) => ({ ...row }))).resize().runAsync();
  const svg = view.container().querySelector("svg");
  if (chart.firstChild !== view.container()) chart.replaceChildren(view.container());
  chart.style.containIntrinsicHeight = `${svg.getAttribute("height")}px`; // for while it is off the screen
  entry.drawing = { view, svg, axis, rows };
}

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// Panels on the screen are drawn together, and then the others one by one, so that the page answers meanwhile.
// `aria-busy` marks the panels that wait, and the body until the last is done.
let isDrawing = false;
async function redraw() {
  places.forEach(layOut);
  for (const [element, entry] of panels) {
    entry.width = element.clientWidth;
    outdated.add(element);
  }
  for (const element of [document.body, ...outdated]) element.ariaBusy = "true";
  if (isDrawing) return;
  isDrawing = true;
  while (outdated.size) {
    const seen = [...outdated].filter(isOnScreen);
    for (const element of seen.length ? seen : [...outdated].slice(0, 1)) {
      if (!outdated.delete(element)) continue;
      await draw(element).catch(console.error);
      element.ariaBusy = String(outdated.has(element));
    }
    await new Promise((resume) => setTimeout(resume));
  }
  isDrawing = false;
  document.body.ariaBusy = "false";
}

// A style rule fades the other algorithms' marks, so pointing draws nothing again.
function pickOut(algorithms) {
  const others = algorithms.map((name) => `:not([aria-label="${CSS.escape(name)}"])`).join("");
  const rule = `.chart .role-mark > [aria-label]${others} { stroke-opacity: 0.12; fill-opacity: 0.12; }`;
  document.getElementById("pointed").textContent = algorithms.length ? `@media screen { ${rule} }` : "";
}
