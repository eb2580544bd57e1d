"""What the command line says when something is wrong."""

import re
import warnings
from typing import Any

import click

from ..errors import DataError, DataWarning, GraphError

# An option as Python spells it, such as missing="drop" or header=False.
_KEYWORD = re.compile(r"""(?<![\w'"])([a-z_]+)=(?:\[?["']([^"']*)["']\]?|(\w+(?:\.\w+)?))?""")


class Commands(click.Group):
    """Turns the library's errors into one line that speaks of flags."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DataWarning)  # the summary has them as notes
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
                return super().invoke(ctx)
        except (DataError, GraphError, ImportError) as error:
            command = self.commands[ctx.invoked_subcommand or ""]
            raise click.ClickException(with_flags(str(error), command)) from None
        except MemoryError:
            raise click.ClickException("there is not enough memory for this input") from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def with_flags(message: str, command: click.Command) -> str:
    """A message of the library, with the command's flags in place of Python's options."""
    options = {option.name: option for option in command.params if isinstance(option, click.Option)}
    if "source_format" in options:
        options["format"] = options["source_format"]  # only messages about reading name a format

    def flag(match: re.Match[str]) -> str:
        name, quoted, plain = match.groups()
        if (option := options.get(name)) is None:
            return match[0]
        if not option.is_flag:
            return f"{option.opts[-1]} {quoted or plain or ''}".replace("math.inf", "inf").rstrip()
        return option.secondary_opts[0] if plain == "False" and option.secondary_opts else option.opts[-1]

    return _KEYWORD.sub(
        flag, message.replace("pass Covariance(matrix, n=...)", "give its sample size with n=")
    )
