// The controls of a page. Bokeh calls this with the parts that page.py names, and the `action` to take.

const MOST_NAMES = 100, MOST_LISTED = 200, MOST_SPREAD = 200

export default function (page) {
  if (page.action == "search") {
    page.vertices.selected.indices = matches(page)
    select(page)
  } else if (page.action == "select") {
    select(page)
  } else if (page.action == "filter") {
    filter(page)
  }
  name(page)
}

// A term finds the variable of that name, or failing that all whose names contain it.
function matches({vertices, search}) {
  const labels = vertices.data.label.map((label) => label.toLowerCase())
  const where = (test) => [...labels.keys()].filter((v) => test(labels[v]))
  const whole = search.value_input.trim().toLowerCase()
  const terms = labels.includes(whole) ? [whole] : whole.split(",").map((term) => term.trim())
  const found = terms.filter((term) => term != "").flatMap((term) =>
    where(labels.includes(term) ? (label) => label == term : (label) => label.includes(term)))
  return [...new Set(found)]
}

// Spreads out the selected variables and their neighbors, and goes there. Without any, all is as it was before.
function select(page) {
  const {plot, vertices} = page, {x, y, home_x, home_y} = vertices.data, selected = [...vertices.selected.indices]
  if (selected.length > 0 && plot.tags.length == 0) {
    plot.tags = [plot.x_range, plot.y_range].map(({start, end}) => ({start, end}))
  }
  const near = filter(page), places = near.length <= MOST_SPREAD ? spread(page, selected, near) : new Map()
  x.forEach((_, v) => [x[v], y[v]] = places.get(v) ?? [home_x[v], home_y[v]])
  follow(page)
  if (selected.length > 0) {
    zoom(page, near)
  } else if (plot.tags.length > 0) {
    plot.x_range.setv(plot.tags[0])
    plot.y_range.setv(plot.tags[1])
    plot.tags = []
  }
}

// The selected variables stand in a column, and their neighbors in an arc on each side: each on a line of its
// own, so that every name has room, and the strongest at the top.
function spread({vertices, edges}, selected, near) {
  const {home_x, home_y, radius} = vertices.data, {a, b, rank} = edges.data, isSelected = new Set(selected)
  const strongest = [...rank.keys()].filter((e) => isSelected.has(a[e]) != isSelected.has(b[e]))
    .sort((e, f) => rank[e] - rank[f])
  const neighbors = [...new Set(strongest.map((e) => isSelected.has(a[e]) ? b[e] : a[e]))]
  const lines = Math.ceil(neighbors.length / 2), step = 4 * Math.max(...near.map((v) => radius[v]))
  const half = step * Math.max(lines, selected.length, Math.min(10, radius.length / 2)) / 2
  const [x, y] = [home_x[selected[0]], home_y[selected[0]]]
  const height = (line, count) => half * (1 - (2 * line + 1) / count)
  return new Map([
    ...selected.map((v, i) => [v, [x, y + height(i, selected.length)]]),
    ...neighbors.map((v, i) => {
      const up = height(Math.floor(i / 2), lines)
      return [v, [x + (i % 2 ? -1 : 1) * Math.sqrt(half ** 2 - 0.6 * up ** 2), y + up]]
    }),
  ])
}

// Moves the edges and their marks to where their ends now are.
function follow(page) {
  const {x, y, radius} = page.vertices.data, {a, b, x0, y0, x1, y1} = page.edges.data, marks = page.marks.data
  const route = (e) => {
    const turn = Math.atan2(y[b[e]] - y[a[e]], x[b[e]] - x[a[e]])
    const rim = (v, sign) => [x[v] + sign * radius[v] * Math.cos(turn), y[v] + sign * radius[v] * Math.sin(turn)]
    return [...rim(a[e], 1), ...rim(b[e], -1), turn]
  }
  marks.edge.forEach((e, m) => {
    const [xs, ys, now] = [marks.xs[m], marks.ys[m], route(e)]
    const atFirst = Math.hypot(xs[0] - x0[e], ys[0] - y0[e]) < Math.hypot(xs[0] - x1[e], ys[0] - y1[e])
    const [from, to] = atFirst ? [[x0[e], y0[e]], now] : [[x1[e], y1[e]], now.slice(2)]
    const turn = now[4] - Math.atan2(y1[e] - y0[e], x1[e] - x0[e]), [cos, sin] = [Math.cos(turn), Math.sin(turn)]
    marks.xs[m] = xs.map((_, i) => to[0] + cos * (xs[i] - from[0]) - sin * (ys[i] - from[1]))
    marks.ys[m] = xs.map((_, i) => to[1] + sin * (xs[i] - from[0]) + cos * (ys[i] - from[1]))
  })
  a.forEach((_, e) => [x0[e], y0[e], x1[e], y1[e]] = route(e))
  for (const source of [page.vertices, page.edges, page.marks]) source.change.emit()
}

// Shows what the controls allow. Selected variables get all their edges, however weak, and the rest is hidden.
// Returns the selected variables and their neighbors.
function filter(page) {
  const vertices = page.vertices.data, edges = page.edges.data
  const selected = new Set(page.vertices.selected.indices)
  const allowed = (v) => page.module.value == "all" || vertices.module[v] == Number(page.module.value)
  const signed = (e) => page.sign.value == "both" || (edges.weight[e] > 0) == (page.sign.value == "positive")
  const wanted = selected.size > 0
    ? (e) => selected.has(edges.a[e]) || selected.has(edges.b[e])
    : (e) => edges.rank[e] <= page.strongest.value && allowed(edges.a[e]) && allowed(edges.b[e])
  const shown = [...edges.label.keys()].filter((e) => wanted(e) && signed(e))
  const near = new Set(selected.size > 0 ? [...selected, ...shown.flatMap((e) => [edges.a[e], edges.b[e]])] : [])

  edges.usual_opacity.forEach((usual, e) => edges.opacity[e] = near.size > 0 ? Math.max(usual, 0.6) : usual)
  const isShown = new Set(shown), marked = page.marks.data.edge
  page.shown_vertices.indices = [...vertices.label.keys()].filter((v) => near.size > 0 ? near.has(v) : allowed(v))
  page.shown_edges.indices = shown
  page.shown_marks.indices = [...marked.keys()].filter((mark) => isShown.has(marked[mark]))
  page.edges.change.emit()
  report(page, shown, selected)
  return [...near]
}

function report(page, shown, selected) {
  const edges = page.edges.data
  const lines = [
    `${page.shown_vertices.indices.length} of ${page.vertices.data.label.length} variables`,
    `${shown.length} of ${edges.label.length} edges`,
  ]
  if (selected.size > 0) {
    const strongest = [...shown].sort((e, f) => edges.rank[e] - edges.rank[f]).slice(0, MOST_LISTED)
    const cell = (value, width) => isNaN(value) ? "" : value.toFixed(2).padStart(width) + "  "
    const line = (e) => cell(edges.weight[e], 6) + cell(edges.chance[e], 4) + edges.label[e]
    lines.push(`${selected.size} selected`, "", page.heading, ...strongest.map(line))
  } else if (page.search.value_input.trim() != "" && matches(page).length == 0) {
    lines.push("No variable has that name")
  }
  page.report.text = lines.join("\n")
}

// Fits the view to some variables.
function zoom({plot, vertices}, members) {
  const {x, y, radius} = vertices.data
  const bounds = (axis) => [
    members.reduce((low, v) => Math.min(low, axis[v] - 2 * radius[v]), Infinity),
    members.reduce((high, v) => Math.max(high, axis[v] + 2 * radius[v]), -Infinity),
  ]
  const [left, right] = bounds(x), [bottom, top] = bounds(y)
  const half = 0.55 * Math.max((right - left) / plot.inner_width, (top - bottom) / plot.inner_height)
  const around = (middle, pixels) => ({start: middle - half * pixels, end: middle + half * pixels})
  plot.x_range.have_updated_interactively = plot.y_range.have_updated_interactively = true
  plot.x_range.setv(around((left + right) / 2, plot.inner_width))
  plot.y_range.setv(around((bottom + top) / 2, plot.inner_height))
}

// Names the variables in view: the selected ones and then the strongest, as long as the names stay apart.
function name({plot, vertices, shown_vertices, names}) {
  const {x, y, radius, label, strength} = vertices.data
  const within = (value, range) => !(value < range.start || value > range.end)
  const selected = new Set(vertices.selected.indices)
  const inView = (shown_vertices.indices ?? [])
    .filter((v) => within(x[v], plot.x_range) && within(y[v], plot.y_range))
    .sort((v, w) => selected.has(w) - selected.has(v) || strength[w] - strength[v])
  const pixel = (plot.x_range.end - plot.x_range.start) / plot.inner_width
  const clash = (v, w) =>
    Math.abs(y[v] - y[w]) < 14 * pixel && Math.abs(x[v] - x[w]) < 4 * (label[v].length + label[w].length) * pixel
  const named = []
  for (const v of inView) {
    if (named.length < MOST_NAMES && !named.some((w) => clash(v, w))) named.push(v)
  }
  names.data = {x: named.map((v) => x[v]), y: named.map((v) => y[v] + radius[v]), text: named.map((v) => label[v])}
}
