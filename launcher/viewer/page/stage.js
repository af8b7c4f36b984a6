// Where a film's bodies are at any time. A pose is the top three rows of a 4×4 transform, row by row.

import { signalsOf, valueAt } from "./signals.js";

const TRAIL_POINTS = 600, BOUND_TIMES = 40;
const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0];

/** The pose `b`, which is in the frame of `a`, in the frame that `a` is in. */
export function compose(a, b) {
  return IDENTITY.map((_, n) => {
    const row = n & ~3, column = n & 3;
    return a[row] * b[column] + a[row + 1] * b[4 + column] + a[row + 2] * b[8 + column] + (column === 3 ? a[row + 3] : 0);
  });
}

/** Points, as x, y and z one after another, taken out of a pose's frame. */
export function moved(pose, points) {
  const result = new Float32Array(points.length);
  for (let n = 0; n < points.length; n += 3) {
    for (let axis = 0, row = 0; axis < 3; axis++, row += 4) {
      result[n + axis] = pose[row] * points[n] + pose[row + 1] * points[n + 1] + pose[row + 2] * points[n + 2] + pose[row + 3];
    }
  }
  return result;
}

/** The position of a pose. */
export const placeOf = pose => [pose[3], pose[7], pose[11]];

function rotation(x, y, z, w) {
  const s = 2 / (x * x + y * y + z * z + w * w);
  return [
    1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), 0,
    s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), 0,
    s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), 0,
  ];
}

function motion({ kind, signal, axis: [x, y, z], scale, offset }, read) {
  if (kind === "rotate") return rotation(...["qx", "qy", "qz", "qw"].map(part => read(`${signal}/${part}`)));
  const by = scale * read(signal) + offset, sine = Math.sin(by / 2);
  if (kind === "turn") return rotation(x * sine, y * sine, z * sine, Math.cos(by / 2));
  return kind === "slide" ? [1, 0, 0, x * by, 0, 1, 0, y * by, 0, 0, 1, z * by] : IDENTITY.map(entry => entry * by);
}

/** A film's bodies, which move with its measured signals, or with the commanded ones where it has no others. */
export class Stage {
  constructor(film) {
    this.film = film;
    const moving = signalsOf(film).filter(signal => !signal.key).sort((a, b) => b.commanded - a.commanded);
    this.signals = new Map(moving.map(signal => [`${signal.group}/${signal.column}`, signal]));
    const times = Array.from({ length: TRAIL_POINTS + 1 }, (_, n) => film.end * n / TRAIL_POINTS);
    const poses = times.map(time => this.poses(time));
    /** The path of each body that leaves one: its `places` at `times`, each null while it is hidden. */
    this.trails = film.bodies.filter(body => body.trail).map(({ name }) =>
      ({ name, times, places: poses.map(all => all.has(name) ? placeOf(all.get(name)) : null) }));
    /** Points that outline all that is seen over the trial, apart from the scenery. */
    this.outline = poses.filter((_, n) => n % (TRAIL_POINTS / BOUND_TIMES) === 0).flatMap(all =>
      film.bodies.filter(body => !body.scenery && all.has(body.name)).flatMap(body =>
        body.shapes.map(shape => moved(all.get(body.name), shape.points))));
  }

  /** The pose in the world of each body that is not hidden, by its name. */
  poses(time) {
    const read = name => this.signals.has(name) ? valueAt(this.signals.get(name), time) : NaN;
    const poses = new Map();
    for (const { name, parent, origin, joints } of this.film.bodies) {
      const above = parent === null ? IDENTITY : poses.get(parent);
      const pose = above && joints.reduce((so, joint) => compose(so, motion(joint, read)), compose(above, origin.flat()));
      if (pose?.every(Number.isFinite)) poses.set(name, pose);
    }
    return poses;
  }
}
