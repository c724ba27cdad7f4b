// Elements, colours and numbers for the other scripts. Strings only ever become text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child !== null && child !== "") node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  const namespace = "http://www.w3.org/2000/svg";
  return fill(document.createElementNS(namespace, tag), attributes, children);
}

function heading(block) {
  return [
    block.title ? html("h3", {}, block.title) : null,
    block.note ? html("p", { class: "note" }, block.note) : null,
  ];
}

function card(block, ...children) {
  return html("section", { class: "card" }, heading(block), ...children);
}

// The first few stay apart under the common kinds of colour blindness.
const PALETTE = [
  "#3b7dc4", "#e08a2e", "#2f9e77", "#c9568f", "#7c62c2",
  "#b8a21f", "#45b3c9", "#d1504a", "#8a6a4f", "#7f8b85",
];

function colour(index) {
  return PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 50% ${42 + (index % 3) * 9}%)`;
}

const RAMP = [[240, 205, 110], [150, 195, 135], [70, 160, 155], [55, 115, 170], [60, 60, 135]];

// From light yellow at 0 to deep blue at 1.
function ramp(level) {
  const place = Math.min(Math.max(level || 0, 0), 1) * (RAMP.length - 1);
  const stop = Math.min(Math.floor(place), RAMP.length - 2);
  const mix = (low, i) => Math.round(low + (place - stop) * (RAMP[stop + 1][i] - low));
  return `rgb(${RAMP[stop].map(mix).join(" ")})`;
}

function swatch(background) {
  return html("span", { class: "swatch", style: `background:${background}` });
}

function legend(names) {
  const most = 26;
  const entries = names.slice(0, most).map((name, i) => html("span", {}, swatch(colour(i)), name));
  const rest = names.length > most ? `and ${names.length - most} more` : null;
  return html("div", { class: "legend" }, entries, rest);
}

function rampLegend(low, high) {
  const stops = [0, 0.25, 0.5, 0.75, 1].map(ramp).join();
  const bar = html("span", { class: "ramp", style: `background:linear-gradient(90deg,${stops})` });
  return html("div", { class: "legend" }, figure(low), bar, figure(high));
}

function figure(value, digits = 4) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) {
    return Number(value.toPrecision(digits)).toExponential();
  }
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 }
                                        : { maximumSignificantDigits: digits };
  return (value + 0).toLocaleString("en-US", rounding);
}

function shorten(text, length) {
  const letters = [...text];
  return letters.length > length ? letters.slice(0, length - 1).join("") + "\u2026" : text;
}

// The least and the greatest of the finite values; [0, 1] if there are none.
function extent(values) {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) return [0, 1];
  return [finite.reduce((a, b) => Math.min(a, b)), finite.reduce((a, b) => Math.max(a, b))];
}
