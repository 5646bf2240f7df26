"use strict";
const byId = (id) => document.getElementById(id);
const vertices = JSON.parse(byId("vertices").textContent);
const svg = document.querySelector("#canvas svg");
const view = svg.viewBox.baseVal;
const whole = new DOMRect(view.x, view.y, view.width, view.height);
const LARGEST_FIT = 1.5; // Pixels for each unit of the drawing.
const DRAG_PIXELS = 4;

const toDrawing = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());

function show(box, margin) {
  const width = Math.max(box.width + 2 * margin, svg.clientWidth / LARGEST_FIT);
  const height = Math.max(box.height + 2 * margin, svg.clientHeight / LARGEST_FIT);
  const [x, y] = [box.x + (box.width - width) / 2, box.y + (box.height - height) / 2];
  Object.assign(view, { x, y, width, height });
}

function showNodes(nodes) {
  const boxes = nodes.map((node) => node.getBoundingClientRect());
  const edge = (most, side) => most(...boxes.map((box) => box[side]));
  const low = toDrawing(edge(Math.min, "left"), edge(Math.min, "top"));
  const high = toDrawing(edge(Math.max, "right"), edge(Math.max, "bottom"));
  show(new DOMRect(low.x, low.y, high.x - low.x, high.y - low.y), 30);
}

function zoom(factor, about = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  Object.assign(view, {
    x: about.x - (about.x - view.x) / factor,
    y: about.y - (about.y - view.y) / factor,
    width: view.width / factor,
    height: view.height / factor,
  });
}

function choose(row, nodes, text) {
  for (const each of document.querySelectorAll(".chosen")) each.classList.remove("chosen");
  for (const each of [row, ...nodes]) each?.classList.add("chosen");
  byId("details").textContent = text;
  row?.scrollIntoView({ block: "nearest" });
}

function chooseLine(row) {
  const nodes = Object.keys(vertices).filter((name) => vertices[name].line === row.id).map(byId);
  choose(row, nodes, "");
  if (nodes.length) showNodes(nodes);
}

let dragged = 0;
svg.addEventListener("pointerdown", () => (dragged = 0));
svg.addEventListener("pointermove", (event) => {
  if (event.buttons !== 1) return;
  const scale = svg.getScreenCTM().a;
  dragged += Math.hypot(event.movementX, event.movementY);
  view.x -= event.movementX / scale;
  view.y -= event.movementY / scale;
});
svg.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 500), toDrawing(event.clientX, event.clientY));
  },
  { passive: false },
);
byId("zoom-in").onclick = () => zoom(1.4);
byId("zoom-out").onclick = () => zoom(1 / 1.4);
byId("zoom-fit").onclick = () => show(whole, 8);

for (const [name, { line, text }] of Object.entries(vertices)) {
  const [node, row] = [byId(name), byId(line)];
  node.onclick = () => dragged < DRAG_PIXELS && choose(row, [node], text);
  if (row) {
    row.classList.add("linked");
    row.onclick = () => chooseLine(row);
  }
}
for (const link of document.querySelectorAll('a[href^="#L"]')) {
  link.onclick = (event) => {
    event.preventDefault();
    chooseLine(byId(link.hash.slice(1)));
  };
}
show(whole, 8);
