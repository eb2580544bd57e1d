"""Pictures of graphs, results and fits: Graphviz places them, and matplotlib or Bokeh draws them."""

from .subjects import graph_svg, plot_edges, plot_fit, plot_graph

__all__ = ["graph_svg", "plot_edges", "plot_fit", "plot_graph"]
