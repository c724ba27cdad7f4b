// Draws the charts that page.h describes. `width` is about how many pixels a chart will have.

const LETTER_WIDTH = 6.6;

function roundTicks(low, high, count) {
  const rough = high / count - low / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= 0.75 * rough) ?? 10);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: 2 * count }, (_, i) => (first + i) * step);
  return [...new Set(ticks)].filter((tick) => tick <= high);
}

function logarithmicTicks(low, high, count) {
  const ticks = [];
  const decades = Math.log10(high / low);
  const stride = Math.max(1, Math.ceil(decades / count));
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += stride) {
    for (const factor of decades * 3 <= count + 2 ? [1, 2, 5] : [1]) ticks.push(factor * 10 ** power);
  }
  return ticks.filter((tick) => tick >= low);
}

// `share` takes a value to its place along the axis, from 0 to 1.
function makeScale(axis, [low, high], { count, padding = 0, whole = false }) {
  const forward = axis.logarithmic ? Math.log10 : (value) => value;
  const back = axis.logarithmic ? (value) => 10 ** value : (value) => value;
  let [from, to] = [forward(low), forward(high)];
  const pad = from === to ? Math.abs(from) / 10 || 0.5 : to * padding - from * padding;
  [from, to] = [from - pad, to + pad];
  let ticks;
  if (axis.names.length > 0) {
    const stride = Math.ceil(axis.names.length / (count + 2));
    ticks = axis.names
      .map((name, value) => ({ value, text: shorten(name, 12) }))
      .filter(({ value }) => value % stride === 0 && value >= from && value <= to);
  } else {
    ticks = (axis.logarithmic ? logarithmicTicks : roundTicks)(back(from), back(to), count)
      .filter((value) => !whole || Number.isInteger(value))
      .map((value) => ({ value, text: figure(value, 10) }));
  }
  return { ticks, share: (value) => (forward(value) / 2 - from / 2) / (to / 2 - from / 2) };
}

function longest(texts) {
  return texts.reduce((most, text) => Math.max(most, text.length), 0) * LETTER_WIDTH;
}

function axisLabels(box, height, xLabel, yLabel) {
  const [x, y] = [(box.left + box.right) / 2, (box.top + box.bottom) / 2];
  return [
    svg("text", { x, y: height - 4, "text-anchor": "middle" }, shorten(xLabel, 50)),
    svg("text", { transform: `translate(11 ${y}) rotate(-90)`, "text-anchor": "middle" },
        shorten(yLabel, 36)),
  ];
}

function plotRoot(block, width, height) {
  return svg("svg", {
    class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": block.title,
  });
}

// Axes and a grid, and functions from values to pixels.
function makePlot(block, width, xScale, yScale) {
  const height = 300;
  const left = 30 + longest(yScale.ticks.map((tick) => tick.text));
  const box = { left, right: width - 20, top: 10, bottom: height - 42 };
  const x = (value) => box.left + xScale.share(value) * (box.right - box.left);
  const y = (value) => box.bottom - yScale.share(value) * (box.bottom - box.top);
  const root = plotRoot(block, width, height);
  for (const { value, text } of xScale.ticks) {
    root.append(
      svg("path", { class: "grid", d: `M${x(value)} ${box.top}V${box.bottom}` }),
      svg("text", { x: x(value), y: box.bottom + 17, "text-anchor": "middle" }, text));
  }
  for (const { value, text } of yScale.ticks) {
    root.append(
      svg("path", { class: "grid", d: `M${box.left} ${y(value)}H${box.right}` }),
      svg("text", { x: box.left - 7, y: y(value) + 4, "text-anchor": "end" }, text));
  }
  root.append(svg("path", { class: "axis", d: `M${box.left} ${box.top}V${box.bottom}H${box.right}` }),
              ...axisLabels(box, height, block.x.label, block.y.label));
  return { root, box, x, y };
}

function drawSeries(plot, series, stroke) {
  const dots = [];
  let [path, pen] = ["", "M"];
  series.x.forEach((x, i) => {
    const y = series.y[i];
    const [cx, cy] = [plot.x(x), plot.y(y)];
    if (x === null || y === null || !Number.isFinite(cx + cy)) {
      pen = "M";
      return;
    }
    path += `${pen}${cx.toFixed(1)} ${cy.toFixed(1)}`;
    pen = "L";
    if (series.reference || (!series.scatter && series.x.length > 30)) return;
    const look = series.scatter ? { r: 2.2, "fill-opacity": 0.45 } : { r: 2.8 };
    dots.push(svg("circle", { cx, cy, fill: stroke, ...look },
                  svg("title", {}, `${series.name}: ${figure(x)}, ${figure(y)}`)));
  });
  const kind = series.reference ? "series reference" : "series";
  return svg("g", {}, series.scatter ? null : svg("path", { class: kind, d: path, stroke }), dots);
}

function drawMark(plot, mark) {
  const [x, y] = [plot.x(mark.x), plot.y(mark.y)];
  const leftward = x > (plot.box.left + plot.box.right) / 2;
  const roomBelow = plot.box.bottom - y > 40;
  return svg("g", {},
    svg("path", { class: "reference", d: `M${x} ${plot.box.top}V${plot.box.bottom}` }),
    svg("circle", { class: "mark", cx: x, cy: y, r: 5 }),
    svg("text", {
      class: "strong", x: x + (leftward ? -8 : 8), "text-anchor": leftward ? "end" : "start",
      y: roomBelow ? plot.box.bottom - 8 : plot.box.top + 14,
    }, mark.label));
}

function xyChart(block, width) {
  const mark = block.mark && block.mark.x !== null && block.mark.y !== null ? block.mark : null;
  const scale = (name, count) => {
    const values = block.series.flatMap((series) => series[name]).concat(mark ? [mark[name]] : [])
      .filter((value) => value !== null && (!block[name].logarithmic || value > 0));
    const range = values.length > 0 ? extent(values) : [1, 2];
    const whole = name === "x" && range[1] > 1 && values.every(Number.isInteger);
    return makeScale(block[name], range, { count, padding: 0.03, whole });
  };
  let xScale = scale("x", width > 400 ? 7 : 5);
  const crowded = xScale.ticks.length * (longest(xScale.ticks.map((tick) => tick.text)) + 10);
  if (crowded > width - 90) xScale = scale("x", 3);
  const plot = makePlot(block, width, xScale, scale("y", 6));
  const named = block.series.filter((series) => !series.reference);
  for (const series of block.series) {
    plot.root.append(drawSeries(plot, series, colour(Math.max(named.indexOf(series), 0))));
  }
  if (mark) plot.root.append(drawMark(plot, mark));
  return card(block, plot.root, named.length > 1 ? legend(named.map((one) => one.name)) : null);
}

function barChart(block) {
  const ends = block.bars.flatMap((bar) => [bar.value - bar.spread, bar.value + bar.spread]);
  const [low, high] = extent([0, ...ends]);
  const percent = (length) => (100 * length) / (high - low || 1);
  const span = (kind, from, to) => html("span", {
    class: kind, style: `left:${percent(from - low)}%;width:${percent(to - from)}%`,
  });
  const cells = block.bars.flatMap(({ label, value, text, spread }) => [
    html("span", { class: "clip", title: label }, label),
    html("span", { class: "track" },
         span(value < 0 ? "bar negative" : "bar", Math.min(value, 0), Math.max(value, 0)),
         spread > 0 ? span("whisker", value - spread, value + spread) : null),
    html("span", { class: "number" }, text),
  ]);
  return card(block, html("div", { class: "bars" }, cells));
}

// One picture in place of thousands of elements. paint(column, row) gives a cell's colour.
function cellImage(box, columns, rows, paint) {
  const canvas = html("canvas", { width: columns, height: rows });
  const context = canvas.getContext("2d");
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      context.fillStyle = paint(column, row);
      context.fillRect(column, row, 1, 1);
    }
  }
  return svg("image", {
    href: canvas.toDataURL(), preserveAspectRatio: "none",
    x: box.left, y: box.top, width: box.right - box.left, height: box.bottom - box.top,
  });
}

function matrixNames(box, rows, columns, slanted) {
  const cellWidth = (box.right - box.left) / columns.length;
  const cellHeight = (box.bottom - box.top) / rows.length;
  const every = (names, size) =>
    names.map((name, i) => [name, i]).filter(([, i]) => i % Math.ceil(12 / size) === 0);
  return [
    ...every(rows, cellHeight).map(([name, i]) => svg("text", {
      x: box.left - 7, y: box.top + (i + 0.5) * cellHeight + 4, "text-anchor": "end",
    }, name)),
    ...every(columns, slanted ? cellWidth / 1.5 : cellWidth).map(([name, i]) => svg("text", {
      transform: `translate(${box.left + (i + 0.5) * cellWidth} ${box.bottom + 15})` +
                 (slanted ? " rotate(-45)" : ""),
      "text-anchor": slanted ? "end" : "middle",
    }, name)),
  ];
}

function matrixChart(block, width) {
  const rows = block.rows.names.map((name) => shorten(name, width > 400 ? 22 : 12));
  const columns = block.columns.names.map((name) => shorten(name, 12));
  if (rows.length * columns.length === 0) return card(block);
  // Up to a point every row gets room for its name; beyond it, the pattern is what shows.
  const cellHeight =
    rows.length > 70 ? 320 / rows.length : Math.min(Math.max(220 / rows.length, 13), 56);
  const box = { left: 30 + longest(rows), right: width - 4, top: 4 };
  box.bottom = box.top + rows.length * cellHeight;
  const cellWidth = (box.right - box.left) / columns.length;
  const slanted = longest(columns) > cellWidth;
  const height = box.bottom + 40 + (slanted ? longest(columns) * 0.7 : 0);
  const largest = extent(block.values.map(Math.abs))[1] || 1;
  const at = (column, row) => block.values[row * columns.length + column] ?? 0;
  const depth = (value) => Math.sqrt(Math.abs(value) / largest);
  const paint = (column, row) => {
    const value = at(column, row);
    return `rgb(${value < 0 ? "196 104 16" : "38 102 173"} / ${0.03 + 0.97 * depth(value)})`;
  };
  const root = fill(plotRoot(block, width, height), {}, [
    cellImage(box, columns.length, rows.length, paint),
    matrixNames(box, rows, columns, slanted),
    axisLabels(box, height, block.columns.label, block.rows.label),
  ]);
  const texts = block.values.length <= 1000 ? block.values.map((value) => figure(value, 3)) : [];
  if (longest(texts) <= cellWidth && cellHeight >= 13) {
    texts.forEach((text, i) => root.append(svg("text", {
      class: depth(block.values[i]) > 0.65 ? "cell dark" : "cell", "text-anchor": "middle",
      x: box.left + ((i % columns.length) + 0.5) * cellWidth,
      y: box.top + (Math.floor(i / columns.length) + 0.5) * cellHeight + 4,
    }, text)));
  }
  return card(block, root);
}

function boundaryChart(block, width) {
  const plot = makePlot(block, width,
                        makeScale(block.x, [block.x_min, block.x_max], { count: width > 400 ? 6 : 4 }),
                        makeScale(block.y, [block.y_min, block.y_max], { count: 6 }));
  // The rows set the colours, so that charts of several models over them can be compared.
  const [low, high] =
    extent(block.points.length > 0 ? block.points.map((point) => point.value) : block.cells);
  const paint = block.classes.length > 0 ? colour : (value) => ramp((value - low) / (high - low || 1));
  const rows = block.cells.length / block.grid_columns;
  const image = cellImage(plot.box, block.grid_columns, rows,
    (column, row) => paint(block.cells[(rows - 1 - row) * block.grid_columns + column]));
  image.setAttribute("opacity", block.classes.length > 0 ? 0.3 : 0.6);
  plot.root.append(image);
  // Points of one category are spread over its band, or they would hide each other.
  const spread = (axis, value, i, stride) =>
    axis.names.length > 0 && Number.isInteger(value) ? value + 0.7 * (((i * stride) % 1) - 0.5) : value;
  block.points.forEach(({ x, y, value }, i) => {
    if (x === null || y === null) return;
    if (x < block.x_min || x > block.x_max || y < block.y_min || y > block.y_max) return;
    const [cx, cy] = [plot.x(spread(block.x, x, i, 0.7549)), plot.y(spread(block.y, y, i, 0.5698))];
    plot.root.append(svg("circle", { class: "point", cx, cy, r: 2.6, fill: paint(value) }));
  });
  return card(block, plot.root,
              block.classes.length > 0 ? legend(block.classes) : rampLegend(low, high));
}
