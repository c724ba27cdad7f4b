// Lays out the page's blocks.

function factCards(block) {
  return html("div", { class: "facts" }, block.facts.map((fact) =>
    html("div", { class: "card" },
         html("div", { class: "fact-label" }, fact.label),
         html("div", { class: "fact-value" }, fact.value),
         html("p", { class: "note" }, fact.note))));
}

function table(block) {
  const numeric = block.header.map((_, column) =>
    block.rows.every((row) => /^([-+\u00b1<]?\s?[\d.]|-?$)/.test(row[column] ?? "")));
  const cells = (tag, row) => row.map((text, i) => html(tag, numeric[i] ? { class: "number" } : {}, text));
  const rows = block.rows.map((row, i) =>
    html("tr", i === block.highlighted_row ? { class: "highlighted" } : {}, cells("td", row)));
  return card(block, html("div", { class: "scroll" },
    html("table", {}, html("thead", {}, html("tr", {}, cells("th", block.header))),
         html("tbody", {}, rows))));
}

const BLOCKS = {
  section: (block) => html("h2", {}, block.text),
  text: (block) => html("p", {}, block.text),
  callout: (block) => html("p", { class: "callout" }, block.text),
  facts: factCards,
  table,
  tree: (block) => new TreeView(block).element(),
};

const CHARTS = { xy: xyChart, bars: barChart, matrix: matrixChart, boundary: boundaryChart };

function chartRow(blocks) {
  const thirds = blocks.length % 3 === 0 || blocks.length === 5;
  return html("div", { class: thirds ? "charts thirds" : "charts" },
              blocks.map((block) => CHARTS[block.kind](block, thirds ? 340 : 534)));
}

function drawPage({ title, subtitle, blocks }) {
  const page = document.getElementById("page");
  page.append(html("h1", {}, title), html("p", { class: "subtitle" }, subtitle));
  let charts = [];
  blocks.forEach((block, i) => {
    if (block.kind in BLOCKS) {
      page.append(BLOCKS[block.kind](block));
      return;
    }
    charts.push(block);
    if (blocks[i + 1]?.kind in CHARTS) return;
    page.append(chartRow(charts));
    charts = [];
  });
  document.body.dataset.drawn = "true";
}

drawPage(JSON.parse(document.getElementById("content").textContent));
