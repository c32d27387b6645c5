// Charts are saved as `stepmark report --format svg` lays them out, on white, with only what is shown.
async function save(elements, kind) {
  const entries = elements.map((element) => panels.get(element));
  const { figure } = entries[0];
  const axis = axisOf(figure);
  const concat = entries
    .map(({ panel }) => ({ ...figure.charts[axis], title: panel.heading, data: { values: shownRows(panel, axis) } }))
    .filter(({ data }) => data.values.length);
  if (!concat.length) return "Nothing to save";
  const frame = figure.frames[elements.length > 1 ? "all" : "one"];
  const drawn = new Set(concat.flatMap(({ data }) => data.values.map((row) => row.series)));
  const values = figure.series.map(({ name }) => name).filter((name) => drawn.has(name));
  const patch = (spec) => ({ ...spec, legends: spec.legends?.map((legend) => ({ ...legend, values })) });
  const sheet = structuredClone({ ...frame, params: parameters(), concat });
  const { view } = await vegaEmbed(make("div"), sheet, { ...EMBED, mode: "vega-lite", patch });
  const name = [figure.name, ...(elements.length < figure.panels.length ? [entries[0].panel.title] : [])].join("-");
  if (kind === "svg") download(new Blob([await view.toSVG()], { type: "image/svg+xml" }), `${name}.svg`);
  else (await view.toCanvas(300 / 96)).toBlob((picture) => download(picture, `${name}.png`));
  view.finalize();
  return "Saved";
}

// A browser keeps the clipboard from a page that plain HTTP serves.
async function copy(text, kind) {
  try {
    await navigator.clipboard.writeText(text);
    return "Copied";
  } catch {
    download(new Blob([text], { type: "text/plain" }), `table.${kind}`);
    return "Saved as a file";
  }
}

function download(content, name) {
  const href = URL.createObjectURL(content);
  make("a", { href, download: `${data.suite}-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

addEventListener("click", async ({ target }) => {
  if (!target.matches?.(".tools button")) return;
  const tools = target.parentElement;
  const panel = target.closest(".panel");
  const done = tools.dataset.table
    ? copy(data.tables[tools.dataset.table][target.value], target.value)
    : save(panel ? [panel] : [...target.closest("section").querySelector(".panels > div").children], target.value);
  tools.dataset.done = await done;
  setTimeout(() => delete tools.dataset.done, 1500);
});
