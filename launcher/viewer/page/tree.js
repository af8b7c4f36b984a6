// The tree as an outline, a node on each row, so that it reads in the order it runs and stays legible however deep it is.

import { clamp, svg } from "./dom.js";

// In pixels, at a scale of 1. A node's box begins after its fold handle.
const ROW = 22, BOX = 19, INDENT = 13, HANDLE = 15, MARGIN = 2;
const MIN_SCALE = 0.03, MAX_SCALE = 3, MIN_READABLE_SCALE = 0.9, MAX_UNFOLDED_NODES = 40;
/** By a status's letter. */
export const SYMBOLS = { r: "▶", s: "✓", f: "✗", h: "■", k: "↷", "-": "" };

/** The tree as an SVG that can be panned, zoomed, folded and searched. Nodes are known by number. */
export class TreeView {
  /**
   * @param {SVGElement} element
   * @param {{label: string, tag: string, path: string, wiring: string, parent: number}[]} nodes Parents first.
   * @param {(number: number) => void} onSelect Called when a node is clicked.
   */
  constructor(element, nodes, onSelect) {
    Object.assign(this, { element, x: 0, y: 0, scale: 1 });
    this.nodes = nodes.map((node, number) => ({ ...node, number, children: [], folded: false }));
    for (const node of this.nodes.slice(1)) this.nodes[node.parent].children.push(node);
    this.edges = svg("path");
    this.canvas = svg("g", {}, this.edges);
    this.scrollbar = svg("rect", { class: "scrollbar", width: 4, rx: 2 });
    element.append(this.canvas, this.scrollbar);
    const context = document.createElement("canvas").getContext("2d");
    context.font = `12.5px ${getComputedStyle(element).fontFamily}`;
    for (const node of this.nodes) this.#build(node, context, onSelect);
    this.#listen();
    this.fold(this.nodes.length > MAX_UNFOLDED_NODES);
  }

  /** Zooms to show the whole tree. */
  fit() {
    const { width, height } = this.#window;
    this.#move(0, 0, clamp(Math.min(width / this.width, height / this.height), MIN_SCALE, 1));
  }

  /** Folds every subtree, or with false unfolds everything. */
  fold(subtrees) {
    for (const node of this.nodes) node.folded = subtrees && node.tag === "SubTree" && node.number > 0;
    this.#layOut();
    this.#move(0, 0, clamp(this.#window.width / this.width, MIN_READABLE_SCALE, 1));
  }

  /** Unfolds and pans as far as is needed to show a node. */
  reveal(number) {
    const node = this.nodes[number];
    if (!node.visible) {
      for (let up = node.parent; up >= 0; up = this.nodes[up].parent) this.nodes[up].folded = false;
      this.#layOut();
    }
    this.#bringIntoSight([node], 2 * ROW);
  }

  /** Pans to a node, or to the folded one that holds it. */
  follow(number) {
    const node = this.nodes[number];
    if (node.visible) this.#bringIntoSight([node], 2 * ROW, this.scale);
    else this.follow(node.parent);
  }

  /** Highlights the nodes that mention `text`, and returns their numbers. */
  search(text) {
    const wanted = text.trim().toLowerCase();
    const matches = node => wanted !== "" && `${node.label} ${node.tag} ${node.wiring}`.toLowerCase().includes(wanted);
    for (const node of this.nodes) node.group.classList.toggle("match", matches(node));
    return this.nodes.filter(matches).map(node => node.number);
  }

  /**
   * Colours the nodes.
   * @param {object} look
   * @param {string} [look.statuses] A letter for each node.
   * @param {number[]} [look.failed] Nodes that failed earlier in the trial.
   * @param {number} [look.node] The node of the present event.
   * @param {?number} look.selected
   * @param {(number: number) => string} look.flagsOf What is written after a node.
   */
  paint({ statuses = "", failed = [], node: current, selected, flagsOf }) {
    const holdsFailure = new Set();
    for (const number of failed) for (let up = number; up >= 0; up = this.nodes[up].parent) holdsFailure.add(up);
    for (const node of this.nodes) {
      const status = statuses[node.number] ?? "-", flags = flagsOf(node.number), { classList } = node.group;
      const failedBefore = status !== "f" && failed.includes(node.number);
      const symbol = failedBefore && status === "-" ? SYMBOLS.f : SYMBOLS[status];
      if (node.group.dataset.status !== status) node.group.dataset.status = status;
      if (node.symbol.textContent !== symbol) node.symbol.textContent = symbol;
      if (node.flags.textContent !== flags) node.flags.textContent = flags;
      classList.toggle("failed-before", failedBefore);
      classList.toggle("holds-failure", holdsFailure.has(node.number));
      classList.toggle("current", node.number === current);
      classList.toggle("selected", node.number === selected);
    }
  }

  get #window() { return this.element.getBoundingClientRect(); }

  #build(node, context, onSelect) {
    const kind = node.label === node.tag ? "" : node.tag;
    const boxWidth = context.measureText(node.label).width + (kind ? 5 + 0.92 * context.measureText(kind).width : 0) + 26;
    node.width = HANDLE + boxWidth;
    node.symbol = svg("text", { class: "symbol", x: HANDLE + 4, y: 4.5 });
    node.flags = svg("text", { class: "flags", x: node.width + 4, y: 4.5 });
    node.group = svg("g", { class: "node", "data-status": "-", "data-path": node.path },
      svg("rect", { x: HANDLE, y: -BOX / 2, width: boxWidth, height: BOX, rx: 5 }),
      node.symbol,
      svg("text", { class: "name", x: HANDLE + 19, y: 4.5 }, node.label, svg("tspan", { class: "kind", dx: 5 }, kind)),
      node.flags);
    node.group.onclick = () => this.dragged || onSelect(node.number);
    if (node.children.length) {
      node.sign = svg("text", { x: HANDLE / 2, y: 4, "text-anchor": "middle" });
      const handle = svg("g", { class: "fold" }, svg("circle", { class: "handle", cx: HANDLE / 2, r: 6 }), node.sign);
      handle.onclick = event => {
        event.stopPropagation();
        this.#toggle(node);
      };
      node.group.append(handle);
    }
    this.canvas.append(node.group);
  }

  #toggle(node) {
    node.folded = !node.folded;
    this.#layOut();
    const shown = each => each.visible ? [each, ...each.children.flatMap(shown)] : [];
    this.#bringIntoSight(shown(node), ROW / 2);
  }

  #listen() {
    this.element.onwheel = event => {
      event.preventDefault();
      if (!event.ctrlKey) return this.#move(this.x - event.deltaX, this.y - event.deltaY, this.scale);
      const { left, top } = this.#window, x = event.clientX - left, y = event.clientY - top;
      const scale = clamp(this.scale * Math.exp(-event.deltaY / 500), MIN_SCALE, MAX_SCALE);
      this.#move(x + (this.x - x) * scale / this.scale, y + (this.y - y) * scale / this.scale, scale);
    };
    this.element.onpointerdown = down => {
      const { x, y } = this;
      this.dragged = false;
      window.onpointermove = event => {
        if (!event.buttons) {  // Not at pointerup, which a context menu swallows.
          window.onpointermove = null;
          return;
        }
        const right = event.clientX - down.clientX, below = event.clientY - down.clientY;
        this.dragged ||= Math.hypot(right, below) > 4;
        if (this.dragged) this.#move(x + right, y + below, this.scale);
      };
    };
    new ResizeObserver(() => this.#move(this.x, this.y, this.scale)).observe(this.element);
  }

  #layOut() {
    let rows = 0, lines = "";
    this.width = 0;
    const place = (node, x, visible) => {
      node.visible = visible;
      node.group.style.display = visible ? "" : "none";
      node.group.classList.toggle("folded", node.folded);
      if (visible) {
        Object.assign(node, { x, y: ROW * (rows++ + 0.5) });
        node.group.setAttribute("transform", `translate(${x} ${node.y})`);
        if (node.sign) node.sign.textContent = node.folded ? "+" : "−";
        this.width = Math.max(this.width, x + node.width + MARGIN);
      }
      for (const child of node.children) {
        place(child, x + INDENT, visible && !node.folded);
        if (child.visible) lines += `M${x + HANDLE / 2} ${node.y}V${child.y}H${child.x + HANDLE}`;
      }
    };
    place(this.nodes[0], 0, true);
    this.height = ROW * rows;
    this.edges.setAttribute("d", lines);
  }

  /** Pans as little as will show these nodes, or else the first of them, with `spare` pixels above and below. */
  #bringIntoSight(nodes, spare, scale = Math.max(this.scale, MIN_READABLE_SCALE)) {
    const { width, height } = this.#window, [first] = nodes;
    const right = Math.max(...nodes.map(node => node.x + node.width + MARGIN));
    const x = Math.max(Math.min(this.x, width - right * scale), -first.x * scale);
    const y = Math.max(Math.min(this.y, height - spare - nodes.at(-1).y * scale), spare - first.y * scale);
    this.#move(x, y, scale);
  }

  /** Pans and zooms, but never so far that the window shows less of the tree than it could. */
  #move(x, y, scale) {
    const { width, height } = this.#window, whole = this.height * scale;
    this.x = clamp(x, Math.min(width - this.width * scale, 0), 0);
    this.y = clamp(y, Math.min(height - whole, 0), 0);
    this.scale = scale;
    this.canvas.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${scale})`);
    this.scrollbar.setAttribute("transform", `translate(${width - 4} ${-this.y * height / whole})`);
    this.scrollbar.setAttribute("height", whole > height + 1 ? height * height / whole : 0);
  }
}
