// The labelling page. The server saves each change at once, and the address holds which picture is open.

import { colourOf, drawMarks, drawPicture, drawRegion, pixelOf } from "./canvas.js";
import { button, byId, clamp, html, redraw, svg } from "./viewer/dom.js";
import { request, ServerGone } from "./viewer/request.js";

const MIN_REGION_SIDE = 0.011;
const opened = new URLSearchParams(location.hash.slice(1));
const state = {
  mode: opened.get("mode") === "success" ? "success" : "objects",
  number: Number(opened.get("picture")),
  lesson: null, pixels: null, marks: [], selected: null, found: [], judged: "", dragged: null,
};
const thumbnails = new Map();
let queue = Promise.resolve(), waiting = 0;

/** Runs `work` after all that was asked for before it, and then shows the lesson as it is saved. */
function enqueue(doing, work) {
  if (!waiting++) showError("");
  document.body.classList.add("busy");
  const report = error => showError(error instanceof ServerGone ? "The server does not answer, so that was not saved." : error.message);
  queue = queue
    .then(() => { byId("state").textContent = doing; return work(); })
    .catch(report).then(refresh).catch(report)
    .finally(() => {
      if (--waiting) return;
      document.body.classList.remove("busy");
      byId("state").textContent = byId("error").hidden ? "Saved" : "";
    });
}

function showError(text) {
  byId("error").textContent = text;
  byId("error").hidden = !text;
}

const edit = change => request("edit", { picture: state.number, ...change });

function show(number) {
  Object.assign(state, { number, pixels: null, marks: [], selected: null, found: [], judged: "" });
}

async function refresh() {
  state.lesson = await request("lesson");
  const numbers = state.lesson.pictures.map(picture => picture.number);
  if (!numbers.includes(state.number)) show(numbers.find(number => number > state.number) ?? numbers.at(-1) ?? 0);
  try {
    if (state.number) {
      state.pixels ??= await request(`pixels?picture=${state.number}&size=large`);
      state.marks = await request(`marks?picture=${state.number}`);
      if (!state.marks[state.selected]) state.selected = null;
    }
  } finally {
    render();  // Even if this picture is damaged, so that it can be removed.
  }
}

/** Fetches a thumbnail when it comes into sight, since a lesson may have thousands. */
const thumbnailLoader = new IntersectionObserver(entries => {
  for (const { target: image } of entries.filter(entry => entry.isIntersecting)) {
    thumbnailLoader.unobserve(image);
    request(`pixels?picture=${image.dataset.picture}&size=small`).then(({ url }) => { image.src = url; }, () => {});
  }
});

function thumbnail(number) {
  if (!thumbnails.has(number)) {
    thumbnails.set(number, html("img", { alt: "", "data-picture": number }));
    thumbnailLoader.observe(thumbnails.get(number));
  }
  return thumbnails.get(number);
}

function render() {
  const { lesson, mode, number, pixels } = state;
  history.replaceState(null, "", `#mode=${mode}&picture=${number}`);
  byId("folder").textContent = lesson.folder;
  byId("take").hidden = !lesson.camera;
  byId("empty").hidden = Boolean(number);
  for (const id of ["find", "judge", "remove", "label-true", "label-false", "label-null"]) byId(id).disabled = !number;
  for (const each of ["objects", "success"]) {
    byId(each).hidden = mode !== each;
    byId(`mode-${each}`).setAttribute("aria-pressed", mode === each);
  }
  redraw(byId("pictures"), [lesson.pictures, number, mode], () => lesson.pictures.map(picture => {
    const note = mode === "objects"
      ? `${picture.names.length} marked`
      : { true: "success", false: "failure", null: "no label" }[picture.success];
    return button(
      [thumbnail(picture.number), `${picture.number} · ${note}`],
      { "aria-pressed": picture.number === number, title: picture.source },
      () => enqueue("Opening…", () => show(picture.number)));
  }));
  byId("pictures").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  drawPicture(pixels);
  if (mode === "objects") renderObjects(); else renderSuccess();
}

function renderObjects() {
  const { lesson, marks, selected, found, pixels } = state;
  if (pixels) drawMarks(pixels, marks, selected, found);
  byId("hint").textContent = selected === null
    ? "Click on an object."
    : "Click on what its mask lacks. Right-click or shift-click on what it should not hold. Then name it, and press Enter.";
  // Without the names, so that a field is not replaced while it is being typed in.
  redraw(byId("marks"), [state.number, marks.map(mark => mark.clicks[0])], () => marks.map(markRow));
  [...byId("marks").children].forEach((row, index) => row.classList.toggle("selected", index === selected));
  const counts = new Map();
  for (const name of lesson.pictures.flatMap(picture => [...new Set(picture.names)])) counts.set(name, (counts.get(name) ?? 0) + 1);
  redraw(byId("names"), [...counts.keys()].filter(name => name && !marks.some(mark => mark.name === name)),
    names => names.map(value => html("option", { value })));
  redraw(byId("counts"), [...counts], entries => entries.flatMap(([name, count]) => [
    html("dt", name ? {} : { class: "message" }, name || "no name yet"),
    html("dd", {}, `in ${count} picture${count > 1 ? "s" : ""}`)]));
  const absent = found.filter(each => !each.outline).map(each => each.name);
  byId("found").textContent = !found.length ? "Try that on a picture that you have not marked."
    : absent.length ? `Not found: ${absent.join(", ")}` : "All were found.";
}

function markRow({ name, clicks }, index) {
  const picture = state.number;
  // An earlier row may have been deleted by the time that this change has its turn.
  const change = fields => enqueue("Saving…", async () => {
    const mark = state.number === picture ? state.marks.findIndex(each => String(each.clicks[0]) === String(clicks[0])) : index;
    if (mark >= 0) await edit({ picture, mark, ...fields });
    // The later marks move up, so a click would go to another object than the selected one.
    const removed = fields.do === "unmark" || (fields.do === "undo" && state.marks[mark]?.clicks.length === 1);
    if (removed) state.selected = null;
  });
  const input = html("input", { value: name, list: "names", maxlength: 60, placeholder: "Its name", "aria-label": "Name" });
  input.oninput = () => change({ do: "rename", name: input.value });
  input.onkeydown = event => {
    if (event.key !== "Enter") return;
    input.blur();
    enqueue("Saving…", () => { state.selected = null; });
  };
  return html("div", { class: "mark" },
    svg("svg", {}, svg("rect", { width: 12, height: 12, rx: 3, fill: colourOf(index) })), input,
    button("Correct", {}, () => enqueue("", () => { state.selected = index; })),
    button("Undo", { title: "Take back its last click" }, () => change({ do: "undo" })),
    button("Delete", {}, () => change({ do: "unmark" })));
}

function renderSuccess() {
  const { lesson, pixels } = state;
  if (pixels) drawRegion(pixels, state.dragged ?? lesson.region);
  const shown = lesson.pictures.find(picture => picture.number === state.number);
  for (const value of [true, false, null]) byId(`label-${value}`).setAttribute("aria-pressed", shown?.success === value);
  const count = value => lesson.pictures.filter(picture => picture.success === value).length;
  byId("tally").textContent = `Successes: ${count(true)}. Failures: ${count(false)}. Aim for ten of each, near misses among them.`;
  byId("judged").textContent = state.judged;
}

function clickOnObject(event) {
  const [x, y] = pixelOf(event), inside = event.button === 0 && !event.shiftKey, picture = state.number;
  if (x < 0 || y < 0 || x >= state.pixels.width || y >= state.pixels.height) return;
  enqueue("Working out the mask. A picture's first takes some seconds…", async () => {
    if (state.number !== picture) return;
    await edit({ do: "click", mark: state.selected, click: [x, y, inside] });
    state.selected ??= state.marks.length;
    await refresh();
    byId("marks").children[state.selected].querySelector("input").focus();
  });
}

function dragRegion(event) {
  const canvas = byId("canvas"), sides = [state.pixels.width, state.pixels.height];
  const fractions = at => pixelOf(at).map((value, axis) => clamp(value / sides[axis], 0, 1));
  const [x0, y0] = fractions(event);
  canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = move => {
    const [x, y] = fractions(move), large = Math.min(Math.abs(x - x0), Math.abs(y - y0)) > MIN_REGION_SIDE;
    state.dragged = large ? [Math.min(x, x0), Math.min(y, y0), Math.max(x, x0), Math.max(y, y0)] : null;
    renderSuccess();
  };
  canvas.onlostpointercapture = () => {
    const region = state.dragged;
    canvas.onpointermove = state.dragged = null;
    if (region) enqueue("Saving…", () => { state.judged = ""; return edit({ do: "region", region }); });
  };
}

/** Labels the picture, and goes on to the next that has no label. */
function label(success) {
  enqueue("Saving…", async () => {
    await edit({ do: "label", success });
    state.judged = "";
    const next = state.lesson.pictures.find(picture => picture.number > state.number && picture.success === null);
    if (next && success !== null) show(next.number);
  });
}

/** Adds files from the oldest to the newest, as the judge is tested. A bad one stops no other. */
function upload(files) {
  files.sort((a, b) => a.lastModified - b.lastModified || a.name.localeCompare(b.name, "en", { numeric: true }));
  enqueue("Copying…", async () => {
    const added = [], errors = [];
    for (const file of files) {
      await request(`upload?name=${encodeURIComponent(file.name)}`, file).then(
        ({ picture }) => added.push(picture),
        ({ message }) => errors.push(message.includes(file.name) ? message : `${file.name}: ${message}`));
    }
    if (added.length) show(added[0]);
    if (errors.length) throw new Error(errors.join("\n"));
  });
}

byId("canvas").onpointerdown = event => state.pixels && (state.mode === "objects" ? clickOnObject : dragRegion)(event);
byId("canvas").oncontextmenu = event => event.preventDefault();
byId("open").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => { upload([...target.files]); target.value = ""; };
byId("take").onclick = () => enqueue("Taking a picture…", async () => show((await edit({ do: "take" })).picture));
byId("remove").onclick = () => {
  const picture = state.number;  // A change that is still waiting may open another.
  if (confirm("Remove this picture, with its marks and its label?")) enqueue("Saving…", () => edit({ do: "remove", picture }));
};
byId("find").onclick = () => enqueue("Learning the objects, and looking…", async () => {
  state.found = await request(`find?picture=${state.number}`);
});
byId("judge").onclick = () => enqueue("Judging…", async () => {
  const { judgement, accuracy } = await request(`judge?picture=${state.number}`);
  state.judged = `This picture: ${judgement}. ${accuracy}`;
});
for (const mode of ["objects", "success"]) byId(`mode-${mode}`).onclick = () => enqueue("", () => { state.mode = mode; });
for (const value of [true, false, null]) byId(`label-${value}`).onclick = () => label(value);
addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey }) => {
  if (state.mode === "success" && !(repeat || ctrlKey || metaKey) && (key === "s" || key === "f")) label(key === "s");
});
addEventListener("beforeunload", event => { if (waiting > 1) event.preventDefault(); });  // Some are not sent yet.
enqueue("Opening…", () => {});
