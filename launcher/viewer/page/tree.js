// The tree, with its root at the left and a leaf on each row, so that it reads in the order it runs.

import { svg } from "./dom.js";

const ROW = 25, BOX = 21, GAP = 24, MIN_READABLE_SCALE = 0.62, MAX_UNFOLDED_NODES = 40;
const SYMBOLS = { r: "▶", s: "✓", f: "✗", h: "■", k: "↷", "-": "" };

/** The tree as an SVG that can be panned, zoomed, folded and searched. Nodes are known by number. */
export class TreeView {
  constructor(element, nodes, onSelect) {
    this.element = element;
    this.nodes = nodes.map((node, number) => ({ ...node, number, children: [], folded: false }));
    for (const node of this.nodes.slice(1)) this.nodes[node.parent].children.push(node);
    this.edges = svg("path");
    this.canvas = svg("g", {}, this.edges);
    element.append(this.canvas);
    const context = document.createElement("canvas").getContext("2d");
    context.font = `12.5px ${getComputedStyle(element).fontFamily}`;
    for (const node of this.nodes) this.build(node, context, onSelect);
    this.listen();
    this.fold(this.nodes.length > MAX_UNFOLDED_NODES);
  }

  build(node, context, onSelect) {
    const kind = node.label === node.tag ? "" : `  ${node.tag}`;
    node.width = context.measureText(node.label).width + 0.9 * context.measureText(kind).width + 38;
    node.symbol = svg("text", { x: 6, y: 4.5 });
    node.flags = svg("text", { class: "flags", x: node.width + 9, y: 4.5 });
    node.group = svg("g", { class: "node", "data-status": "-", "data-path": node.path },
      svg("rect", { y: -BOX / 2, width: node.width, height: BOX, rx: 5 }),
      node.symbol,
      svg("text", { x: 21, y: 4.5 }, node.label, svg("tspan", { class: "kind", dx: 5 }, kind.trim())),
      node.flags);
    node.group.onclick = () => this.dragged || onSelect(node.number);
    if (node.children.length) {
      node.sign = svg("text", { x: node.width, y: 4, "text-anchor": "middle" });
      const handle = svg("g", { class: "fold" }, svg("circle", { class: "handle", cx: node.width, r: 6.5 }), node.sign);
      handle.onclick = event => {
        event.stopPropagation();
        const before = node.y;
        node.folded = !node.folded;
        this.layOut();
        this.move(this.x, this.y + (before - node.y) * this.scale, this.scale);
      };
      node.group.append(handle);
    }
    this.canvas.append(node.group);
  }

  listen() {
    this.element.onwheel = event => {
      event.preventDefault();
      const box = this.element.getBoundingClientRect();
      const x = event.clientX - box.left, y = event.clientY - box.top;
      const scale = Math.min(3, Math.max(0.03, this.scale * Math.exp(-event.deltaY / 500)));
      this.move(x + (this.x - x) * scale / this.scale, y + (this.y - y) * scale / this.scale, scale);
    };
    this.element.onpointerdown = down => {
      const { x, y } = this;
      this.dragged = false;
      window.onpointermove = event => {
        const right = event.clientX - down.clientX, below = event.clientY - down.clientY;
        this.dragged ||= Math.hypot(right, below) > 4;
        if (this.dragged) this.move(x + right, y + below, this.scale);
      };
      window.onpointerup = () => { window.onpointermove = null; };
    };
  }

  layOut() {
    let rows = 0, lines = "";
    this.width = 0;
    const place = (node, x, visible) => {
      const open = visible && !node.folded && node.children.length;
      node.group.style.display = visible ? "" : "none";
      node.visible = visible;
      for (const child of node.children) place(child, x + node.width + GAP, Boolean(open));
      if (!visible) return;
      node.x = x;
      node.y = open ? (node.children[0].y + node.children.at(-1).y) / 2 : ROW * (rows++ + 0.5);
      node.group.setAttribute("transform", `translate(${x} ${node.y})`);
      if (node.sign) node.sign.textContent = node.folded ? "+" : "−";
      this.width = Math.max(this.width, x + node.width + 20);
      if (open) for (const child of node.children) lines += `M${x + node.width} ${node.y}h${GAP * 0.6}V${child.y}H${child.x}`;
    };
    place(this.nodes[0], 0, true);
    this.height = ROW * rows;
    this.edges.setAttribute("d", lines);
  }

  move(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.canvas.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  /** Zooms to show the whole tree, but no further out than `minScale`. */
  fit(minScale = 0) {
    const { width, height } = this.element.getBoundingClientRect();
    const scale = Math.max(minScale, Math.min(1.3, (width - 8) / this.width, (height - 8) / this.height));
    this.move(Math.max(4, (width - this.width * scale) / 2), Math.max(4, (height - this.height * scale) / 2), scale);
  }

  /** Folds every subtree, or with false unfolds everything. */
  fold(subtrees) {
    for (const node of this.nodes) node.folded = subtrees && node.tag === "SubTree" && node.number > 0;
    this.layOut();
    this.fit(MIN_READABLE_SCALE);
  }

  /** Unfolds and pans as far as is needed to show a node. */
  reveal(number) {
    const node = this.nodes[number];
    if (!node.visible) {
      for (let up = node.parent; up >= 0; up = this.nodes[up].parent) this.nodes[up].folded = false;
      this.layOut();
    }
    const { width, height } = this.element.getBoundingClientRect();
    const scale = Math.max(this.scale, MIN_READABLE_SCALE);
    const left = this.x + node.x * scale, top = this.y + node.y * scale;
    const x = left < 0 || left + node.width * scale > width ? 0.7 * width - (node.x + node.width) * scale : this.x;
    this.move(x, top < ROW / 2 || top > height - ROW / 2 ? height / 2 - node.y * scale : this.y, scale);
  }

  /** Highlights the nodes that mention `text`, and returns their numbers. */
  search(text) {
    const wanted = text.trim().toLowerCase();
    const matches = node => wanted !== "" && `${node.label} ${node.tag} ${node.wiring}`.toLowerCase().includes(wanted);
    for (const node of this.nodes) node.group.classList.toggle("match", matches(node));
    return this.nodes.filter(matches).map(node => node.number);
  }

  /** Colours the nodes by `statuses`, which has a letter for each, and marks their breakpoints. */
  paint(statuses, current, selected, flagsOf) {
    for (const node of this.nodes) {
      const status = statuses[node.number] ?? "-", flags = flagsOf(node.number);
      if (node.status !== status) {
        node.group.dataset.status = node.status = status;
        node.symbol.textContent = SYMBOLS[status];
      }
      if (node.flagged !== flags) node.flags.textContent = node.flagged = flags;
      node.group.classList.toggle("current", node.number === current);
      node.group.classList.toggle("selected", node.number === selected);
    }
  }
}
