// The controls, the legend and printing.
const entries = all("#legend li").map((item, index) => ({ item, box: item.querySelector("input"), name: data.algorithms[index] }));
const find = document.getElementById("find");

function update() {
  const shown = shownAlgorithms();
  for (const { box, name } of entries) box.checked = shown.includes(name);
  for (const menu of all(".controls select")) menu.value = chosen(menu.name);
  for (const box of all(".controls input")) box.checked = switches()[box.name];
  stopReading();
  redraw();
}

function show(algorithms) {
  showOnly(algorithms);
  pickOut([]);
  update();
}

// Those whose full or short label holds every word that was typed.
function found() {
  const words = find.value.toLowerCase().split(/\s+/);
  const label = ({ item, name }) => `${name} ${item.querySelector("label").textContent}`.toLowerCase();
  return entries.filter((entry) => words.every((word) => label(entry).includes(word)));
}

for (const control of all(".controls :is(select, input)")) {
  control.onchange = () => {
    choose(control.name, control.type === "checkbox" ? (control.checked ? "on" : "off") : control.value);
    update();
  };
}

for (const { item, box, name } of entries) {
  box.onchange = () => show(entries.filter(({ box }) => box.checked).map(({ name }) => name));
  item.querySelector("button").onclick = () => show([name]);
  item.onpointerenter = ({ pointerType }) => pickOut(pointerType !== "touch" && box.checked ? [name] : []);
  box.onfocus = () => box.matches(":focus-visible") && pickOut(box.checked ? [name] : []);
  item.onpointerleave = box.onblur = () => pickOut([]);
}

document.getElementById("all")?.addEventListener("click", () => {
  find?.form.reset();
  find?.oninput();
  show(data.algorithms);
});

if (find) {
  find.oninput = () => {
    const matches = found();
    for (const entry of entries) entry.item.classList.toggle("unfound", !matches.includes(entry));
    document.getElementById("only-these").disabled = !find.value.trim() || !matches.length;
  };
  find.form.onsubmit = (event) => {
    event.preventDefault();
    show(found().map(({ name }) => name));
  };
}

let width = document.body.clientWidth;
addEventListener("resize", () => {
  if (matchMedia("print").matches || width === document.body.clientWidth) return;
  width = document.body.clientWidth;
  update();
});

// For browsers whose style sheets cannot open them.
let closed = [];
addEventListener("beforeprint", () => (closed = all("details:not([open])")).forEach((details) => (details.open = true)));
addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)));

addEventListener("hashchange", () => {
  const before = String(choices);
  recall();
  if (String(choices) !== before) update();
});
recall();
update();
document.getElementById(location.hash.slice(1))?.scrollIntoView();
