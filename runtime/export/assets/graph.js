// Draws a tree on a canvas the size of the visible area.

const ROW = 19, EDGE = 8, NARROWEST = 0.4;

class Graph {
  // `look` has name(node) and colour(node).
  constructor(scroller, canvas, look) {
    Object.assign(this, {scroller, canvas, look, rows: [], hovered: null, height: 0});
    scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.tree && this.layOut()).observe(scroller);
  }

  show(tree, focus, side) {
    Object.assign(this, {tree, focus, side, hovered: null});
    this.layOut();
    // A deep flame opens at its wide tips, where the weight is, not at its trunk.
    const {clientHeight, clientWidth} = this.scroller;
    const tips = this.rows.findLastIndex(row => row.some(box => box.width > clientWidth / 20));
    const skipped =
      Math.max(0, focus.parent || tree.inverted ? ROW * (focus.depth - 3) : ROW * (tips + 2) - clientHeight);
    this.scroller.scrollTop = tree.inverted ? skipped : this.height - clientHeight - skipped;
    this.draw();
  }

  // Fills this.rows with the boxes that are wide enough to see, each row from left to right.
  layOut() {
    const width = this.canvas.clientWidth, scale = width / (this.focus.weights[this.side] || 1);
    this.rows = [];
    for (let node = this.focus; node; node = node.parent) this.rows[node.depth] = [{node, x: 0, width}];
    for (let row = this.rows[this.focus.depth]; ;) {
      const next = [];
      for (let {node, x} of row) {
        for (const child of this.tree.children(node)) {
          const width = child.weights[this.side] * scale;
          if (width >= NARROWEST) next.push({node: child, x, width});
          x += width;
        }
      }
      if (!next.length) break;
      this.rows.push(row = next);
    }
    this.height = Math.max(this.scroller.clientHeight, this.rows.length * ROW + 2 * EDGE);
    this.canvas.parentNode.style.height = `${this.height}px`;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    this.draw();
  }

  rowTop(depth) {
    const top = this.tree.inverted ? EDGE + depth * ROW : this.height - EDGE - (depth + 1) * ROW;
    return top - Math.round(this.scroller.scrollTop);
  }

  nodeAt(x, y) {
    const row = this.rows.find((_, depth) => y >= this.rowTop(depth) && y < this.rowTop(depth) + ROW);
    return row?.find(box => x >= box.x && x < box.x + Math.max(box.width, 1))?.node ?? null;
  }

  hover(node) {
    if (node === this.hovered) return;
    this.hovered = node;
    this.canvas.style.cursor = node ? "pointer" : "";
    this.draw();
  }

  draw() {
    if (!this.tree) return;
    const {canvas} = this, context = canvas.getContext("2d");
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11.5px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
    context.strokeStyle = getComputedStyle(canvas).color;
    const characterWidth = context.measureText("m").width, visible = canvas.clientHeight;
    this.rows.forEach((row, depth) => {
      const y = this.rowTop(depth);
      if (y < -ROW || y > visible) return;
      context.globalAlpha = depth < this.focus.depth ? 0.55 : 1;
      for (const box of row) this.drawBox(context, box, y, Math.floor((box.width - 7) / characterWidth));
    });
  }

  drawBox(context, {node, x, width}, y, room) {
    const drawn = width > 3 ? width - 1 : width;
    context.fillStyle = this.look.colour(node);
    context.fillRect(x, y, drawn, ROW - 1);
    if (node === this.hovered) context.strokeRect(x + 0.5, y + 0.5, Math.max(0, drawn - 1), ROW - 2);
    if (room < 3) return;
    const name = this.look.name(node);
    context.fillStyle = "#1d2129";
    context.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, x + 4, y + 13, width - 6);
  }
}
