const data = JSON.parse(document.getElementById("data").textContent);
const controls = document.getElementById("controls");
const switches = Object.fromEntries(data.params.map(({ name, value }) => [name, value]));
const options = { actions: false, renderer: "svg", logLevel: 1 }; // errors only: Vega warns of every empty layer
const drawn = new Map(); // element → its chart
const all = (selector) => [...document.querySelectorAll(selector)];

// Changes take turns, so that no chart is drawn twice at once. `aria-busy` tells when the last is done.
let queue = Promise.resolve();
function enqueue(task) {
  document.body.ariaBusy = "true";
  const turn = (queue = queue.then(task).catch(console.error));
  turn.then(() => (document.body.ariaBusy = String(turn !== queue)));
}

async function draw(element, spec) {
  drawn.get(element)?.finalize();
  drawn.delete(element);
  if (!spec.data.values.length) {
    element.textContent = "Nothing of this kind was recorded here.";
    return;
  }
  const params = Object.entries(switches).map(([name, value]) => ({ name, value }));
  const fitted = { width: "container", config: data.config, params };
  drawn.set(element, await vegaEmbed(element, { ...spec, ...fitted }, options));
  await new Promise(setTimeout); // let the browser paint between charts
}

async function drawCurves() {
  const { source, measure, axis } = Object.fromEntries(new FormData(controls));
  const chart = data.curveCharts[`${source} ${measure} ${axis}`];
  for (const [index, element] of all(".curve").entries()) {
    await draw(element, { ...chart, height: 230, data: { values: data.curveRows[index][`${source} ${measure}`] } });
  }
}

function flip(name, value) {
  switches[name] = value;
  enqueue(() => Promise.all([...drawn.values()].map(({ view }) => view.signal(name, switches[name]).runAsync())));
}

controls.bands.checked = switches.bands;
controls.onchange = ({ target }) => (target.type === "checkbox" ? flip(target.name, target.checked) : enqueue(drawCurves));

const legend = all("#legend button");
legend.forEach((button, index) => {
  const focus = (on) => flip("focus", on && button.ariaPressed === "true" ? data.algorithms[index] : null);
  button.onpointerenter = () => focus(true);
  button.onpointerleave = () => focus(false);
  button.onclick = () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    flip("hidden", data.algorithms.filter((_, place) => legend[place].ariaPressed !== "true"));
    focus(false);
  };
});

document.getElementById("scope")?.addEventListener("change", ({ target }) => {
  all(".pairs").forEach((matrix, index) => (matrix.hidden = index !== target.selectedIndex));
});

enqueue(drawCurves);
all(".overall").forEach((element, index) => enqueue(() => draw(element, data.overall[index][1])));
