"""One HTML file that shows a network and needs nothing else. Bokeh draws it, and page.js runs its controls.

Labels reach the page only as data, for canvas text, tooltips and plain-text elements, or escaped.
"""

import html
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from bokeh import events, models
from bokeh.document import Document
from bokeh.embed import file_html
from bokeh.layouts import column, row
from bokeh.models.widgets.inputs import Select, TextInput
from bokeh.models.widgets.markups import Div, PreText
from bokeh.models.widgets.sliders import Slider
from bokeh.plotting import figure
from bokeh.resources import INLINE

from ..files.access import FilePath, write_text
from ..graphs.core import edge_arrays
from ..graphs.evidence import column_with_role
from ..graphs.marks import ARROW, CIRCLE
from .canvas import mark_outlines
from .drawing import Dots, dots_of
from .scene import INK, Scene

# A page opens with at most this many edges in view, the strongest.
_EDGES_AT_FIRST = 5000
_PANEL = 290


def write_page(scene: Scene, title: str, path: FilePath, by_module: bool) -> None:
    """Write the page, whole or not at all."""
    dots = dots_of(scene, by_module)
    sources = {
        "vertices": _vertices(scene, dots),
        "edges": _edges(scene, dots),
        "marks": _marks(scene, dots),
        "names": {"x": [], "y": [], "text": []},
    }
    parts: dict[str, Any] = {name: models.ColumnDataSource(data, name=name) for name, data in sources.items()}
    parts |= {
        name: models.IndexFilter(name=name) for name in ("shown_vertices", "shown_edges", "shown_marks")
    }
    parts["plot"] = plot = _plot(scene, parts)
    controls = _controls(scene)
    script = files(__package__).joinpath("page.js").read_text(encoding="utf-8")

    heading = "weight  " * bool(column_with_role(scene.evidence, "weight")) + (_chance(scene) or "")

    def callback(action: str) -> Any:
        return models.CustomJS(args=parts | controls | {"action": action, "heading": heading}, code=script)

    controls["search"].js_on_change("value_input", callback("search"))
    for name in "strongest", "module", "sign":
        controls[name].js_on_change("value", callback("filter"))
    parts["vertices"].selected.js_on_change("indices", callback("select"))
    plot.js_on_event(events.RangesUpdate, callback("name"))
    panel = column(_legend(scene, title), *controls.values(), width=_PANEL, styles={"overflow-y": "auto"})
    panel.sizing_mode = "stretch_height"
    document = Document()
    document.add_root(row(panel, plot, sizing_mode="stretch_both"))
    document.js_on_event(events.DocumentReady, callback("filter"))
    write_text(path, file_html(document, INLINE, title or "Network"))


def _told(frame: pd.DataFrame) -> dict[str, Any]:
    """A frame's columns for tooltips, under names that need no quoting."""
    return {
        f"told{i}": values.to_numpy(float, na_value=np.nan)
        if pd.api.types.is_float_dtype(values)
        else values.astype(object).where(values.notna(), "").map(str).tolist()
        for i, (_, values) in enumerate(frame.items())
    }


def _hover(renderer: Any, heading: str, frame: pd.DataFrame, side: Any) -> Any:
    lines, formatters = [(heading, "@label")], dict[Any, Any]()
    for i, (name, values) in enumerate(frame.items()):
        if pd.api.types.is_float_dtype(values):
            formatters[f"@told{i}"] = "printf"
        lines.append((str(name), f"@told{i}{{%.3g}}" if f"@told{i}" in formatters else f"@told{i}"))
    tool = models.HoverTool(renderers=[renderer], tooltips=lines, formatters=formatters, attachment=side)
    tool.update(limit=1, line_policy="interp", visible=False)
    return tool


def _vertices(scene: Scene, dots: Dots) -> dict[str, Any]:
    return _told(scene.variables) | {
        "x": dots.places[:, 0].copy(),
        "y": dots.places[:, 1].copy(),
        "home_x": dots.places[:, 0].copy(),
        "home_y": dots.places[:, 1].copy(),
        "radius": dots.radii,
        "fill": scene.vertices["fill"].tolist(),
        "label": list(map(str, scene.graph.nodes)),
        "module": scene.vertices["module"].to_numpy(np.int32),
        "strength": scene.strengths,
    }


def _chance(scene: Scene) -> str | None:
    """The column that says how sure an edge is."""
    return "probability" if "probability" in scene.evidence else column_with_role(scene.evidence, "share")


def _edges(scene: Scene, dots: Dots) -> dict[str, Any]:
    a, b, _, _ = edge_arrays(scene.graph)
    weight = column_with_role(scene.evidence, "weight")
    chance = _chance(scene)
    ends = dict(zip(("x0", "y0", "x1", "y1"), dots.routes.reshape(-1, 4).T.astype(np.float32), strict=True))
    return (
        _told(pd.DataFrame(scene.evidence))
        | ends
        | {
            "a": a.astype(np.int32),
            "b": b.astype(np.int32),
            "label": [f"{source} {symbol} {target}" for source, symbol, target in scene.graph.edges],
            "weight": scene.evidence[weight].astype(float) if weight else np.full(len(a), np.nan),
            "chance": scene.evidence[chance].astype(float) if chance else np.full(len(a), np.nan),
            "rank": scene.strokes["rank"].rank(method="first", na_option="bottom").to_numpy(np.int32),
            "color": scene.strokes["color"].tolist(),
            "dash": np.where(scene.strokes["dashed"], "dashed", "solid").tolist(),
            "width": (1.3 * dots.widths).clip(0.6),
            "usual_opacity": dots.opacities.clip(0.06),
            "opacity": dots.opacities.clip(0.06),
        }
    )


def _marks(scene: Scene, dots: Dots) -> dict[str, Any]:
    columns: dict[str, list[Any]] = {"edge": [], "xs": [], "ys": [], "color": [], "fill": []}
    for mark in ARROW, CIRCLE:
        edges, outlines = mark_outlines(scene.graph, dots.routes, mark, dots.detail**0.7)
        colors = scene.strokes["color"].iloc[edges].tolist()
        columns["edge"] += edges
        columns["xs"] += outlines[..., 0].round(2).tolist()
        columns["ys"] += outlines[..., 1].round(2).tolist()
        columns["color"] += colors
        columns["fill"] += colors if mark == ARROW else ["white"] * len(edges)
    return columns


def _plot(scene: Scene, parts: dict[str, Any]) -> Any:
    zoom = models.WheelZoomTool(zoom_on_axis=False)
    plot: Any = figure(tools=["pan", zoom, "reset", "save"], active_scroll=zoom, name="plot")
    plot.update(sizing_mode="stretch_both", match_aspect=True, outline_line_color=None)
    plot.toolbar.logo, plot.axis.visible, plot.grid.visible = None, False, False

    def drawn(name: str) -> dict[str, Any]:
        return {"source": parts[name], "view": models.CDSView(filter=parts[f"shown_{name}"])}

    look = {"line_color": "color", "line_width": "width", "line_alpha": "opacity", "line_dash": "dash"}
    lines = plot.segment("x0", "y0", "x1", "y1", **look, **drawn("edges"))
    plot.patches("xs", "ys", line_color="color", fill_color="fill", **drawn("marks"))
    look = {"fill_color": "fill", "line_color": INK}
    dots = plot.circle("x", "y", radius="radius", line_width=0.4, **look, **drawn("vertices"))
    dots.nonselection_glyph = None
    look = {"text_align": "center", "text_baseline": "bottom", "text_font_size": "12px", "text_color": INK}
    plot.text("x", "y", "text", background_fill_color="#ffffffb0", **look, source=parts["names"])
    plot.x_range.renderers = plot.y_range.renderers = [dots]
    plot.add_tools(
        models.TapTool(renderers=[dots], mode="replace", visible=False),
        _hover(dots, "variable", scene.variables, "right"),
        _hover(lines, "edge", pd.DataFrame(scene.evidence), "left"),
    )
    return plot


def _controls(scene: Scene) -> dict[str, Any]:
    count, strokes = scene.graph.edge_count, scene.strokes
    sizes = scene.vertices["module"].value_counts().sort_index().drop(0, errors="ignore")
    modules: Any = [
        "all",
        *((str(number), f"{number} ({size:,} variables)") for number, size in sizes.items()),
    ]
    signs: Any = ["both", "positive", "negative"]
    is_ranked = bool(strokes["rank"].notna().any())
    controls = {
        "search": TextInput(title="Search", placeholder="a name, a part, or a list"),
        "strongest": Slider(
            title="Strongest edges",
            start=0,
            end=max(count, 1),
            value=min(count, _EDGES_AT_FIRST) if is_ranked else count,
            visible=is_ranked,
        ),
        "module": Select(title="Module", value="all", options=modules),
        "sign": Select(
            title="Sign",
            value="both",
            options=signs,
            visible=column_with_role(scene.evidence, "weight") is not None,
        ),
        "report": PreText(disable_math=True, styles={"font-size": "12px"}),
    }
    for name, control in controls.items():
        control.update(name=name, width=_PANEL - 30)
    return controls


def _legend(scene: Scene, title: str) -> Any:
    entries = [(stroke.color, "╌" if stroke.dashed else "━", text) for text, stroke in scene.legend.items()]
    entries += [(fill, "●", text) for text, fill in scene.key.items()]
    spans = [
        f'<span style="display: inline-block"><b style="color: {color}">{sign}</b> {html.escape(text)}</span>'
        for color, sign, text in entries
    ]
    captions = "".join(f"<p>{html.escape(caption)}</p>" for caption in scene.captions)
    text = f"<h3>{html.escape(title)}</h3>{'&ensp; '.join(spans)}{captions}"
    return Div(text=text, disable_math=True, width=_PANEL - 30)
