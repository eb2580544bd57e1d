"""The command line. Its modules import nothing heavy until a command runs, so ``--help`` answers at once."""

import click

from .. import __version__
from . import graphs, learners, models
from .messages import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ancestral")
def main() -> None:
    """Gaussian graphical models: large networks from few rows, and ancestral graphs for hidden variables.

    \b
    Examples:
      ancestral recover expression.csv -o edges.csv -o network.png
      ancestral difference cells.h5ad --by condition -o changes.graphml
      ancestral search survey.xlsx -o model.dagitty
      ancestral fit "smoking -> tar, tar -> cancer" study.csv
    """


for command in *learners.COMMANDS, *models.COMMANDS, *graphs.COMMANDS:
    main.add_command(command)
