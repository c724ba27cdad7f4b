// Draws a collapsible tree from left to right. Only open nodes are on the page, and nothing here
// recurses, so size and depth do not matter.
//
// The block has `title`, `note`, `classes` (empty for regression) and `nodes`, in preorder:
//   parent   a position in `nodes`; the root's is 0
//   test     what leads here from the parent
//   column   the name within `test`, except at the root
//   rows     how many training rows came here
//   outcome  what the node predicts, as text
//   shares   classification: [class, share] for the main classes, the predicted one first
//   mean     regression
//   muted    optional: the tree does not decide here
//   remark   optional: more about the node

const NODE = { width: 196, height: 62, across: 32, down: 6 };
// A tree opens its largest nodes until it is about this big.
const FIRST_VIEW = { tips: 11, depth: 4 };
const SMALL_TREE_NODES = 40;
const MOST_TIPS_AT_ONCE = 1000;

class TreeView {
  constructor(block) {
    this.block = block;
    this.nodes = block.nodes.map((node) => ({ ...node, children: [], depth: 0, open: false }));
    for (const node of this.nodes.slice(1)) {
      node.up = this.nodes[node.parent];
      node.up.children.push(node);
      node.depth = node.up.depth + 1;
    }
    [this.low, this.high] = extent(this.nodes.map((node) => node.mean));
    this.canvas = html("div", { class: "tree-canvas" });
    this.path = html("p", { class: "tree-path scroll", "aria-live": "polite" });
    this.reset();
  }

  element() {
    const tool = (text, action) => {
      const button = html("button", { class: "tool", type: "button" }, text);
      button.addEventListener("click", action);
      return button;
    };
    const { classes } = this.block;
    const fits = this.nodes.filter((node) => node.children.length === 0).length <= MOST_TIPS_AT_ONCE;
    return html("section", { class: "card" },
      html("div", { class: "tree-head" }, html("div", {}, heading(this.block)),
           tool(fits ? "Open all" : "Open more", () => this.openLargest(MOST_TIPS_AT_ONCE, Infinity)),
           tool("Reset", () => this.reset())),
      classes.length > 0 ? legend(classes) : rampLegend(this.low, this.high),
      html("div", { class: "tree-view scroll" }, this.canvas), this.path);
  }

  reset() {
    this.selected = null;
    for (const node of this.nodes) node.open = false;
    if (this.nodes.length <= SMALL_TREE_NODES) this.openLargest(Infinity, Infinity);
    else this.openLargest(FIRST_VIEW.tips, FIRST_VIEW.depth);
  }

  openLargest(mostTips, mostDepth) {
    let tips = 1;
    // A parent comes before its children: it has more rows, and is muted only if they are.
    for (const node of [...this.nodes].sort((a, b) => !b.muted - !a.muted || b.rows - a.rows)) {
      const more = node.children.length - 1;
      node.open = more > 0 &&
        (!node.up || (node.up.open && node.depth < mostDepth && tips + more <= mostTips));
      if (node.open) tips += more;
    }
    this.draw();
  }

  // Stacks the tips, and centres each open node on its children. Returns the visible nodes.
  layOut() {
    const visible = [];
    let tips = 0;
    for (const stack = [this.nodes[0]]; stack.length > 0;) {
      const node = stack.pop();
      visible.push(node);
      node.x = node.depth * (NODE.width + NODE.across);
      if (!node.open) node.y = tips++ * (NODE.height + NODE.down);
      else for (let i = node.children.length; i-- > 0;) stack.push(node.children[i]);
    }
    for (const node of [...visible].reverse()) {
      if (node.open) node.y = (node.children[0].y + node.children.at(-1).y) / 2;
    }
    return visible;
  }

  colourOf(node) {
    if (node.muted) return "#b3bbb6";
    if (node.shares) return colour(node.shares[0][0]);
    return ramp((node.mean - this.low) / (this.high - this.low || 1));
  }

  link(node) {
    const [x, middle] = [node.up.x + NODE.width, node.x - NODE.across / 2];
    const [from, to] = [node.up.y + NODE.height / 2, node.y + NODE.height / 2];
    return svg("path", {
      d: `M${x} ${from}C${middle} ${from} ${middle} ${to} ${node.x} ${to}`,
      stroke: this.colourOf(node),
      "stroke-width": 1.5 + (16 * node.rows) / (this.nodes[0].rows || 1),
    });
  }

  box(node, onPath) {
    const share = (background, part) =>
      html("span", { style: `background:${background};width:${100 * part}%` });
    const shares = node.shares && !node.muted
      ? [...node.shares].sort((a, b) => a[0] - b[0]).map(([label, part]) => share(colour(label), part))
      : share(this.colourOf(node), 1);
    const name = node.column ?? node.test;
    const start = node.test.indexOf(name);
    const box = html("button", {
        class: onPath ? "node on-path" : "node", type: "button",
        title: [node.test, node.outcome, node.remark ?? ""].join("\n").trim(),
        style: `left:${node.x}px;top:${node.y}px;width:${NODE.width}px;height:${NODE.height}px`,
      },
      html("span", { class: "test" }, node.test.slice(0, start), html("b", {}, name),
           node.test.slice(start + name.length)),
      html("span", { class: "outcome" }, swatch(this.colourOf(node)),
           html("span", { class: "clip" }, node.outcome),
           html("span", { class: "rows" }, `${figure(node.rows)} ${node.rows === 1 ? "row" : "rows"}`)),
      html("span", { class: "shares" }, shares));
    if (node.children.length > 0) box.setAttribute("aria-expanded", node.open);
    box.addEventListener("click", () => this.choose(node));
    node.box = box;
    return box;
  }

  choose(node) {
    const view = this.canvas.parentElement;
    const before = node.y;
    this.selected = node;
    node.open = !node.open && node.children.length > 0;
    this.draw();
    view.scrollTop += node.y - before;
    node.box.focus({ preventScroll: true });
    if (node.open) {
      const right = node.children[0].x + NODE.width + NODE.across / 2;
      view.scrollLeft = Math.max(view.scrollLeft, right - view.clientWidth);
    }
  }

  describe(path) {
    const node = this.selected;
    if (!node) return "Click a node to open or fold it, and to read the way to it.";
    const tests = [...path].reverse().slice(1).map((step) => step.test);
    return `${tests.join(" \u203a ") || node.test} \u2192 ${node.outcome}. ${node.remark ?? ""}`;
  }

  draw() {
    const visible = this.layOut();
    const path = new Set();
    for (let node = this.selected; node; node = node.up) path.add(node);
    const width = extent(visible.map((node) => node.x))[1] + NODE.width + 10;
    const height = extent(visible.map((node) => node.y))[1] + NODE.height;
    this.canvas.replaceChildren();
    fill(this.canvas, { style: `width:${width}px;height:${height}px` }, [
      svg("svg", { width, height, "aria-hidden": true }, visible.slice(1).map((node) => this.link(node))),
      visible.map((node) => this.box(node, path.has(node))),
    ]);
    this.path.textContent = this.describe(path);
  }
}
