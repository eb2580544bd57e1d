"""Pictures of graphs, results and fits, drawn with matplotlib."""

from .subjects import graph_svg, plot_fit, plot_frequencies, plot_graph, plot_result, plot_signed

__all__ = ["graph_svg", "plot_fit", "plot_frequencies", "plot_graph", "plot_result", "plot_signed"]
