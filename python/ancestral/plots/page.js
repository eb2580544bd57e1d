// The controls of a page. Bokeh calls this with the parts that page.py names, and the `action` to take.

const MOST_NAMES = 60, MOST_LISTED = 200

export default function (page) {
  if (page.action == "search") {
    page.vertices.selected.indices = matches(page)
    zoom(page, filter(page))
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

// Shows what the controls allow. Selected variables get all their edges, however weak, and the rest fades.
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

  vertices.opacity.forEach((_, v) => vertices.opacity[v] = near.size == 0 || near.has(v) ? 1 : 0.12)
  edges.usual_opacity.forEach((usual, e) => edges.opacity[e] = near.size > 0 ? Math.max(usual, 0.6) : usual)
  const isShown = new Set(shown), marked = page.marks.data.edge
  page.shown_vertices.indices = [...vertices.label.keys()].filter((v) => allowed(v) || near.has(v))
  page.shown_edges.indices = shown
  page.shown_marks.indices = [...marked.keys()].filter((mark) => isShown.has(marked[mark]))
  page.vertices.change.emit()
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
    const weight = (e) => isNaN(edges.weight[e]) ? "" : edges.weight[e].toFixed(2).padStart(5) + "  "
    lines.push(`${selected.size} selected`, "", ...strongest.map((e) => weight(e) + edges.label[e]))
  } else if (page.search.value_input.trim() != "" && matches(page).length == 0) {
    lines.push("No variable has that name")
  }
  page.report.text = lines.join("\n")
}

// Fits the view to some variables, or to all if there are none.
function zoom({plot, vertices}, some) {
  const {x, y, radius} = vertices.data
  const members = some.length > 0 ? some : [...x.keys()]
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
  const {x, y, radius, label, strength, opacity} = vertices.data
  const within = (value, range) => !(value < range.start || value > range.end)
  const selected = new Set(vertices.selected.indices)
  const inView = (shown_vertices.indices ?? [])
    .filter((v) => opacity[v] == 1 && within(x[v], plot.x_range) && within(y[v], plot.y_range))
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
