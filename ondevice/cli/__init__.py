"""The command line. Each module here is one command, unless its name starts with `_`."""

import importlib
import io
import logging
import os
import pkgutil
import signal
import sys
from typing import Any

import click

import ondevice
from ondevice.errors import DISTRIBUTION, ExportMismatchError, OndeviceError
from ondevice.operating_system import held_error


class _Commands(click.Group):
    """Imports only the command that runs, so that `predict` starts fast."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A console that lacks a character shows its escape, as standard error does anyway.
            sys.stdout.reconfigure(errors="backslashreplace")
            if os.name == "nt" and not os.environ.get("PYTHONIOENCODING"):
                sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)  # not cp1252
        # On Windows click expands wildcards and variables in every argument, even a quoted text.
        options.setdefault("windows_expand_args", sys.argv[1:2] not in (["predict"], ["correct"]))
        return super().main(*arguments, **options)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Being terminated must also remove unfinished files and stop worker processes.
        handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(ctx)
        except OndeviceError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(1 if isinstance(error, ExportMismatchError) else 2)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            message = f"{error}. Check the path, its permissions and free space."
            click.echo(f"Error: {held_error(error) or message}", err=True)
            ctx.exit(2)
        except MemoryError:
            click.echo("Error: Out of memory. Free some, or give a smaller input.", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(128 + signal.SIGINT)
        finally:
            signal.signal(signal.SIGTERM, handler)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def _show_version(context: click.Context, _option: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        click.echo(f"{DISTRIBUTION}, version {ondevice.__version__}")
        context.exit()


@click.group(
    cls=_Commands,
    # By name alone, which is all that click needs to list them and to suggest one for a typo.
    commands={m.name: None for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_")},
    context_settings={
        "show_default": True,
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
    },
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Tiny text classifiers that shrug off typos.

    Start with `demo`, or with your own table: `split`, `train`, `predict` and `evaluate`.
    """
    log = logging.getLogger("ondevice")
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(logging.INFO)
