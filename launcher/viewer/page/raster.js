// A depth-buffered renderer of flat-shaded triangles. It needs no GPU, which a lab's computer may lack.

const BACKDROP = 0xfffbf8f6;
const LIGHT = [-0.35, -0.55, 0.76], AMBIENT = 0.55;

/** A picture with a depth buffer. Points are in pixels: x right, y down, and z towards the eye. */
export class Raster {
  constructor(width, height) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.depths = new Float32Array(width * height);
  }

  clear() {
    this.pixels.fill(BACKDROP);
    this.depths.fill(-Infinity);
  }

  /**
   * Draws those faces of a convex shape that are turned to the eye.
   * @param {Float32Array} points x, y and z of each, one after another
   * @param {number[]} triangles three indices for each, anticlockwise from outside
   * @param {number[]} colour red, green and blue, from 0 to 1
   */
  draw(points, triangles, colour) {
    for (let n = 0; n < triangles.length; n += 3) {
      const a = 3 * triangles[n], b = 3 * triangles[n + 1], c = 3 * triangles[n + 2];
      const ux = points[b] - points[a], uy = points[b + 1] - points[a + 1], uz = points[b + 2] - points[a + 2];
      const vx = points[c] - points[a], vy = points[c + 1] - points[a + 1], vz = points[c + 2] - points[a + 2];
      const nx = vy * uz - vz * uy, ny = vz * ux - vx * uz, nz = vx * uy - vy * ux;
      if (nz <= 1e-6) continue;
      const lit = Math.max(nx * LIGHT[0] + ny * LIGHT[1] + nz * LIGHT[2], 0) / Math.hypot(nx, ny, nz);
      const level = 255 * Math.min(AMBIENT + 0.55 * lit, 1);
      const pixel = 0xff000000 | colour[2] * level << 16 | colour[1] * level << 8 | colour[0] * level;
      this.#fill(points, [a, b, c], -nx / nz, -ny / nz, pixel);
    }
  }

  #fill(points, corners, perX, perY, pixel) {
    const { width, height } = this.image, { pixels, depths } = this;
    const [top, middle, bottom] = corners.sort((a, b) => points[a + 1] - points[b + 1]);
    const crossing = (a, b, y) => points[a] + (points[b] - points[a]) * (y - points[a + 1]) / (points[b + 1] - points[a + 1]);
    for (let y = Math.max(Math.ceil(points[top + 1]), 0); y < Math.min(points[bottom + 1], height); y++) {
      const long = crossing(top, bottom, y), short = y < points[middle + 1] ? crossing(top, middle, y) : crossing(middle, bottom, y);
      const left = Math.max(Math.ceil(Math.min(long, short)), 0), right = Math.min(Math.ceil(Math.max(long, short)), width);
      let depth = points[top + 2] + perX * (left - points[top]) + perY * (y - points[top + 1]);
      for (let at = y * width + left; at < y * width + right; at++, depth += perX) {
        if (depth > depths[at]) {
          depths[at] = depth;
          pixels[at] = pixel;
        }
      }
    }
  }
}
