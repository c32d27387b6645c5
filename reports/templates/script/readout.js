// The values of every algorithm at one place on a chart's x axis, for a mouse, a finger or the arrow keys.
const readout = document.getElementById("readout");
const cursor = make("g", { class: "cursor" });
let reading = null; // the drawing that is read, and the index of the stop

// A row is one point, or holds arrays of them.
function pointsOf(row, axis) {
  if (row.level) return [{ ...row, ...row.level, remark: "final" }];
  if (!Array.isArray(row[axis])) return [{ ...row, x: row[axis] }];
  const point = (x, index) => ({ series: row.series, x, mean: row.mean[index], low: row.low[index], high: row.high[index] });
  return row[axis].map(point).filter(({ x }) => x !== null);
}

// The places on the x axis that have a point, from left to right. A chart of intervals is read all at once.
function stopsOf(drawing) {
  const { view, rows, axis } = drawing;
  drawing.points ??= rows.map((row) => pointsOf(row, axis));
  drawing.stops ??= [...new Set(drawing.points.flat().map(({ x }) => x))]
    .map((x) => ({ x, pixel: view.scale("x")(x) }))
    .filter(({ pixel }) => axis !== "mean" && Number.isFinite(pixel))
    .sort((one, other) => one.pixel - other.pixel);
  return drawing.stops;
}

// A curve that has no point there gives its last one before, and says where that is.
function pointsAt(drawing, x) {
  return drawing.points.flatMap((points, index) => {
    if (x === undefined || points[0].remark) return points.slice(-1);
    if (!Array.isArray(drawing.rows[index][drawing.axis])) return points.filter((point) => point.x === x);
    const last = points.findLast((point) => point.x <= x) ?? { series: points[0].series, x, mean: null };
    return [{ ...last, remark: last.x === x ? "" : `at ${written(last.x)}` }];
  });
}

const formats = new Map();
function written(value, options = { maximumSignificantDigits: 12 }) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat("en-US", options));
  return typeof value === "number" ? formats.get(key).format(value) : value;
}

// Four significant digits, or as many more as tell the values apart.
function writerOf(values, isShare) {
  const writer = (digits) => (value) => {
    const whole = value === 0 || Math.abs(value) >= 10 ** digits;
    const options = whole ? { maximumFractionDigits: 0 } : { minimumSignificantDigits: digits, maximumSignificantDigits: digits };
    return written(value, { ...options, style: isShare ? "percent" : "decimal" });
  };
  const distinct = (digits) => new Set(values.map(writer(digits))).size;
  return writer([4, 5, 6, 7, 8].find((digits) => distinct(digits) === distinct(8)));
}

function read(element, index, pointer) {
  const { figure, drawing } = panels.get(element);
  const { view, svg, axis } = drawing;
  const stop = stopsOf(drawing)[index];
  const points = pointsAt(drawing, stop?.x);
  if (axis !== "mean") points.sort((one, other) => (other.mean ?? -Infinity) - (one.mean ?? -Infinity));
  const known = points.filter(({ mean }) => mean !== null);
  const height = (point) => view.scale("y")(axis === "mean" ? point.place : point.mean) + (axis === "mean" ? 10 : 0);
  const nearest = pointer && known.length ? closest(known, (point) => height(point) - pointer.y) : null;
  const write = writerOf(known.map(({ mean }) => mean), figure.is_share);
  const styles = new Map(figure.series.map((style) => [style.name, style]));
  const interval = ({ low, high }) => make("span", { class: "interval" }, `[${write(low)}, ${write(high)}]`);
  const line = (point) =>
    make(
      "tr",
      { class: point === nearest ? "nearest" : "" },
      make("th", {}, styles.has(point.series) ? swatch(styles.get(point.series)) : "", point.series),
      make("td", {}, point.mean === null ? "-" : write(point.mean)),
      make("td", {}, point.low == null ? "" : interval(point), ` ${point.remark ?? ""}`),
    );
  const where = stop ? `${figure.charts[axis].description}: ${written(stop.x)}` : panels.get(element).panel.title;
  readout.replaceChildren(make("b", {}, where), make("table", {}, ...points.map(line)));
  readout.hidden = false;
  const dot = (point) => make("circle", { cx: stop.pixel + (point.shift ?? 0), cy: height(point), r: 3, fill: styles.get(point.series).colour });
  const marks = stop ? [make("path", { d: `M${stop.pixel} 0V${view.height()}` }), ...known.filter(({ remark }) => !remark).map(dot)] : [];
  cursor.replaceChildren(...marks);
  plotOf(svg).append(cursor);
  placeReadout(svg.getBoundingClientRect(), new DOMPoint(stop?.pixel ?? view.width()).matrixTransform(plotOf(svg).getScreenCTM()).x);
  reading = { drawing, index };
}

const plotOf = (svg) => svg.querySelector("g");
const closest = (items, gap) => items.reduce((best, item) => (Math.abs(gap(item)) < Math.abs(gap(best)) ? item : best));

// Beside the chart or the cursor if there is room, or else below or above the chart.
function placeReadout(chart, x) {
  const { offsetWidth: width, offsetHeight: height } = readout;
  const { clientWidth, clientHeight } = document.documentElement;
  const left = [chart.right, chart.left - width, x + 16, x - 16 - width].find((left) => left >= 0 && left + width <= clientWidth);
  const stacked = chart.top - height >= 0 && chart.bottom + height > clientHeight ? chart.top - height : chart.bottom;
  const top = left === undefined ? stacked : Math.max(Math.min(chart.top, clientHeight - height - 4), 0);
  readout.style.translate = `${scrollX + (left ?? (clientWidth - width) / 2)}px ${scrollY + top}px`;
}

function stopReading() {
  readout.hidden = true;
  cursor.remove();
  reading = null;
}

const chartAt = ({ target }) => target.closest?.(".chart")?.parentElement;

function follow(event) {
  const element = chartAt(event);
  const drawing = panels.get(element)?.drawing;
  if (!drawing) return reading && stopReading();
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(plotOf(drawing.svg).getScreenCTM().inverse());
  const stops = stopsOf(drawing);
  read(element, stops.length && stops.indexOf(closest(stops, ({ pixel }) => pixel - pointer.x)), pointer);
}

function step(event) {
  if (event.key === "Escape") return stopReading();
  const element = chartAt(event);
  const drawing = panels.get(element)?.drawing;
  if (!drawing || event.altKey || event.ctrlKey || event.metaKey) return;
  const last = stopsOf(drawing).length - 1;
  const now = reading?.drawing === drawing ? reading.index : last;
  const next = { Tab: last, ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: last }[event.key];
  if (next === undefined || (event.key === "Tab") !== (event.type === "keyup")) return;
  event.preventDefault();
  read(element, Math.max(Math.min(next, last), 0));
}

addEventListener("pointermove", follow);
addEventListener("pointerdown", follow);
addEventListener("pointercancel", stopReading); // the finger has begun to scroll
addEventListener("keydown", step);
addEventListener("keyup", step);
addEventListener("focusout", (event) => panels.get(chartAt(event))?.drawing === reading?.drawing && stopReading());
document.documentElement.addEventListener("mouseleave", stopReading);
