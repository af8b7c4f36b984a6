// A trial's film: its bodies at the playhead, seen from any side.

import { clamp, html } from "./dom.js";
import { followFilm } from "./film-source.js";
import { Raster } from "./raster.js";
import { indexAt, signalsOf, valueAt } from "./signals.js";
import { Stage, compose, moved, placeOf } from "./stage.js";

/** Pixels that are drawn for each on the screen, which smooths the edges. */
const OVERSAMPLING = 1.5;
const MARGIN = 1.12, FOLLOWED_METRES = 3.4, GRID_METRES = 1, GRID_LINES = 9, MAP_SHARE = 0.55;
const TRAILS = ["#f59e0b", "#2563eb", "#9333ea", "#0f766e"];
const MAX_GAUGES = 12;

/** The film. Drag to turn it, scroll to zoom, and double-click for the first view. */
export function filmPanel(element) {
  const canvas = html("canvas", { title: "Drag to turn, scroll to zoom, double-click to reset" });
  const caption = html("figcaption");
  element.append(html("figure", {}, canvas, caption));
  let stage = null, time = 0, raster = null, drawn = "", camera = null;
  let turn = { azimuth: 0, elevation: 0, zoom: 1 };

  function paint() {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(size => Math.ceil(size * OVERSAMPLING));
    const lens = JSON.stringify([width, height, turn]);
    if (!stage || !width || !height || drawn === lens + time) return;
    drawn = lens + time;
    if (raster?.image.width !== width || raster.image.height !== height) raster = new Raster(canvas.width = width, canvas.height = height);
    if (camera?.lens !== lens) camera = { lens, ...fitted(stage, turn, width, height) };
    const context = canvas.getContext("2d");
    if (stage.film.bodies.length) drawBodies(context, raster, stage, camera, time);
    else drawGauges(context, stage.film, time);
  }

  const turnBy = change => { turn = { ...turn, ...change }; paint(); };
  canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = ({ buttons, movementX, movementY }) =>
    buttons && turnBy({ azimuth: turn.azimuth - movementX / 2, elevation: turn.elevation + movementY / 2 });
  canvas.ondblclick = () => turnBy({ azimuth: 0, elevation: 0, zoom: 1 });
  canvas.onwheel = event => { event.preventDefault(); turnBy({ zoom: Math.min(turn.zoom * Math.exp(-event.deltaY / 500), 30) }); };
  new ResizeObserver(paint).observe(canvas);

  return followFilm((film, now) => {
    if (film !== stage?.film) [stage, camera, drawn] = [film ? new Stage(film) : null, null, ""];
    time = now;
    element.hidden = film === null || (film && !film.trouble && !film.bodies.length && !film.signals.length);
    canvas.style.visibility = film ? "" : "hidden";
    caption.textContent = film ? film.trouble || `Trial ${film.trial} at ${time.toFixed(film.end < 0.1 ? 3 : 2)} s` : "";
    paint();
  });
}

/** An orthographic camera: its `rotation`, the `centre` of its picture in that frame, and its `scale` in pixels a metre. */
function fitted({ film: { viewpoint }, outline }, turn, width, height) {
  const azimuth = (viewpoint.azimuth_deg + turn.azimuth) * Math.PI / 180;
  const elevation = clamp(viewpoint.elevation_deg + turn.elevation, 0, 90) * Math.PI / 180;
  const [sa, ca, se, ce] = [Math.sin(azimuth), Math.cos(azimuth), Math.sin(elevation), Math.cos(elevation)];
  const rotation = [-sa, ca, 0, 0, se * ca, se * sa, -ce, 0, ce * ca, ce * sa, se, 0];
  if (viewpoint.follow) return { rotation, scale: turn.zoom * Math.min(width, height) / FOLLOWED_METRES };
  const { centre, spans } = extent(outline.map(points => moved(rotation, points)));
  return { rotation, centre, scale: turn.zoom * Math.min(width / spans[0], height / spans[1]) / MARGIN };
}

/** The centre and the spans along x and y of some lists of points. */
function extent(lists) {
  const low = [Infinity, Infinity], high = [-Infinity, -Infinity];
  for (const points of lists) {
    for (let n = 0; n < points.length; n += 3) {
      for (let axis = 0; axis < 2; axis++) {
        low[axis] = Math.min(low[axis], points[n + axis]);
        high[axis] = Math.max(high[axis], points[n + axis]);
      }
    }
  }
  return { centre: low.map((end, axis) => (end + high[axis]) / 2), spans: low.map((end, axis) => high[axis] - end) };
}

/** The pose that takes the world to pixels, with the camera's centre at (x, y). */
function projection({ rotation, centre, scale }, x, y) {
  return compose([scale, 0, 0, x - scale * centre[0], 0, scale, 0, y - scale * centre[1], 0, 0, scale, 0], rotation);
}

function drawBodies(context, raster, stage, camera, time) {
  const { width, height } = raster.image, poses = stage.poses(time), followed = poses.get(stage.film.viewpoint.follow);
  const place = followed && placeOf(followed);
  const centre = camera.centre ?? moved(camera.rotation, place ? [place[0], place[1], place[2] + FOLLOWED_METRES / 5] : [0, 0, 0]);
  const toPixels = projection({ ...camera, centre }, width / 2, height / 2);
  raster.clear();
  for (const { name, shapes } of stage.film.bodies.filter(body => poses.has(body.name))) {
    const pose = compose(toPixels, poses.get(name));
    for (const { points, triangles, colour } of shapes) raster.draw(moved(pose, points), triangles, colour);
  }
  context.putImageData(raster.image, 0, 0);
  if (place) drawGrid(context, toPixels, place);
  stage.trails.forEach(({ name, times, places }, n) => {
    const past = places.slice(0, indexAt(times, time) + 1);
    line(context, toPixels, [...past, poses.has(name) ? placeOf(poses.get(name)) : null], TRAILS[n % TRAILS.length], 1.6);
  });
  if (place) drawMap(context, stage, poses, place);
}

/** A line through places in the world. A null among them makes a gap. */
function line(context, toPixels, places, colour, width) {
  context.beginPath();
  places.forEach((place, n) => {
    if (place) context[places[n - 1] ? "lineTo" : "moveTo"](...moved(toPixels, place).subarray(0, 2));
  });
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round" }).stroke();
}

/** Lines on the ground, by which a body that the camera follows is seen to move. */
function drawGrid(context, toPixels, place) {
  const [x, y] = place.map(value => Math.round(value / GRID_METRES) * GRID_METRES), reach = GRID_LINES * GRID_METRES;
  const places = [];
  for (let at = -reach; at <= reach; at += GRID_METRES) {
    places.push([x + at, y - reach, 0], [x + at, y + reach, 0], null, [x - reach, y + at, 0], [x + reach, y + at, 0], null);
  }
  line(context, toPixels, places, "#64748b30", 1);
}

/** The whole trial from above, in a corner: the followed body's path, and where the other bodies stand. */
function drawMap(context, { film, trails }, poses, place) {
  const size = MAP_SHARE * Math.min(context.canvas.width, context.canvas.height), rotation = [1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0];
  const others = film.bodies.filter(body => !body.parent && !body.trail && poses.has(body.name)).map(body => placeOf(poses.get(body.name)));
  const { centre, spans } = extent([...trails.flatMap(trail => trail.places), ...others].filter(Boolean).map(point => moved(rotation, point)));
  const toPixels = projection({ rotation, centre, scale: 0.85 * size / Math.max(...spans, 1) }, size / 2, size / 2);
  context.fillStyle = "#e9edf2";
  context.fillRect(0, 0, size, size);
  for (const { places } of trails) line(context, toPixels, places, TRAILS[0], 2);
  for (const point of [...others, place]) {
    context.beginPath();
    context.arc(...moved(toPixels, point).subarray(0, 2), 4.5, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: point === place ? "#dc2626" : "#16a34a" }).fill();
  }
}

/** For a world without shapes: a bar for each number, within its range over the trial. */
function drawGauges(context, film, time) {
  const { width, height } = context.canvas, signals = signalsOf(film).filter(signal => signal.plotted).slice(0, MAX_GAUGES);
  const pitch = Math.min(height / signals.length, 22 * OVERSAMPLING), left = 0.55 * width;
  context.clearRect(0, 0, width, height);
  Object.assign(context, { font: `${Math.min(0.8 * pitch, 12 * OVERSAMPLING)}px system-ui`, textBaseline: "middle" });
  signals.forEach((signal, row) => {
    const known = signal.values.filter(value => value !== null), low = Math.min(0, ...known), high = Math.max(0, ...known);
    const x = value => left + (width - left) * (value - low) / (high - low || 1);
    context.fillStyle = "#5b6472";
    context.fillText(`${signal.group} ${signal.column}`, 0, (row + 0.5) * pitch, left - 8);
    context.fillStyle = TRAILS[1];
    context.fillRect(x(0), (row + 0.2) * pitch, x(valueAt(signal, time)) - x(0), 0.6 * pitch);
  });
}
