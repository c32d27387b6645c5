// What the reader has chosen. The URL's fragment holds it, as in #curve=training_return&only=ppo&only=sac.
let choices = new URLSearchParams();

// The option that a menu is set to. The first stands in for one that this report does not have.
function chosen(name) {
  const values = all(`select[name=${name}] option`).map((option) => option.value);
  return values.includes(choices.get(name)) ? choices.get(name) : values[0];
}

function shownAlgorithms() {
  const only = data.algorithms.filter((name) => choices.getAll("only").includes(name));
  return only.length ? only : data.algorithms.filter((name) => !choices.getAll("hide").includes(name));
}

function switches() {
  const bands = choices.has("bands") ? choices.get("bands") === "on" : shownAlgorithms().length <= data.mostBands;
  return { bands, seeds: choices.get("seeds") === "on" };
}

function choose(name, value) {
  choices.set(name, value);
  remember();
}

function showOnly(shown) {
  const hidden = data.algorithms.filter((name) => !shown.includes(name));
  const [key, names] = shown.length && shown.length < hidden.length ? ["only", shown] : ["hide", hidden];
  choices.delete("only");
  choices.delete("hide");
  names.forEach((name) => choices.append(key, name));
  remember();
}

function remember() {
  history.replaceState(null, "", `#${choices}`);
}

// A link to a section leaves the choices as they are.
function recall() {
  const isSection = document.getElementById(location.hash.slice(1));
  if (!isSection) choices = new URLSearchParams(location.hash.slice(1));
  else if (choices.size) remember();
}
