"""The command's options and help, and how it ends."""

import gc
import io
import itertools
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from discrim.analysis.request import COMMAND_OPTIONS, OPTIONS
from discrim.messages import LANGUAGES, DiscrimError, Voice, flag_of, locale_language, printable
from discrim.version import __version__

_METAVARS = {
    "column": "COLUMN",
    "columns": "A,B",
    "label": "LABEL",
    "labels": "A,B",
    "priors": "proportional|equal|A=0.3,B=0.7",
    "costs": "TRUE:PREDICTED=COST",
    "number": "X",
    "amount": "X|auto",
    "count": "N",
    "seed": "N",
    "share": "P",
    "file": "FILE",
    "text": "TEXT",
}
_ARGUMENTS = {
    "analyze": ["file"],
    "predict": ["model", "file"],
    "compare": ["file"],
    "serve": [],
    "examples": [],
}
# Name: metavar (None for a flag), and the commands that have it.
_OWN_OPTIONS = {
    "out": ("FILE", ("analyze", "predict", "compare")),
    "predictions": ("FILE", ("analyze", "predict")),
    "save": ("MODEL", ("analyze",)),
    "full": (None, ("analyze", "predict", "compare")),
    "port": ("N", ("serve",)),
    "no_browser": (None, ("serve",)),
    "lang": ("en|zh", tuple(_ARGUMENTS)),
}


class _Command(click.Command):
    """Help in the user's language, with the options in groups."""

    voice: Voice

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(
            ctx.command_path, " ".join(self.collect_usage_pieces(ctx)), self.voice("help.usage")
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                group = (
                    OPTIONS[parameter.name].metadata["group"]
                    if parameter.name in OPTIONS
                    else "output"
                )
                groups.setdefault(group, []).append(record)
        for group, records in groups.items():
            with formatter.section(self.voice(f"option.group_{group}")):
                formatter.write_dl(records)


class _Group(_Command, click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section(self.voice("help.commands")):
            formatter.write_dl([(name, self.voice(f"help.{name}")) for name in self.commands])

    format_options = format_commands


def _option(name: str, voice: Voice) -> click.Option:
    if name in OPTIONS:
        kind, choices = OPTIONS[name].metadata["kind"], OPTIONS[name].metadata["choices"]
        metavar = "|".join(choices) or _METAVARS.get(kind)
    else:
        kind, metavar = name, _OWN_OPTIONS[name][0]
    return click.Option(
        [flag_of(name), name],
        is_flag=metavar is None,
        multiple=kind in ("columns", "labels", "costs", "out"),
        metavar=metavar,
        help=voice(f"help.{name}"),
        type=click.IntRange(0, 65535) if name == "port" else None,
    )


def _interface(voice: Voice) -> click.Group:
    _Command.voice = voice
    group = _Group(
        "discrim",
        help=voice("help.discrim"),
        epilog=voice("help.example"),
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name, arguments in _ARGUMENTS.items():

        def run(command: str = name, **values: Any) -> None:
            if values.pop("lang") not in (None, *LANGUAGES):
                raise DiscrimError("bad_language")
            import_module(f"discrim.cli.{'run' if _ARGUMENTS[command] else command}").run(
                command, voice, **values
            )

        options = [
            *COMMAND_OPTIONS.get(name, ()),
            *(option for option, (_, commands) in _OWN_OPTIONS.items() if name in commands),
        ]
        parameters = [
            *(click.Argument([each]) for each in arguments),
            *(_option(each, voice) for each in options),
        ]
        command = _Command(name, callback=run, params=parameters, help=voice(f"help.{name}"))
        group.add_command(click.help_option("-h", "--help", help=voice("help.help"))(command))
    return click.version_option(__version__, message="%(prog)s %(version)s")(group)


def _language(arguments: Sequence[str]) -> str:
    """Known before parsing, since help and usage errors are in it too."""
    words = [
        part
        for argument in arguments
        for part in (argument.split("=", 1) if argument.startswith("--lang=") else [argument])
    ]
    asked = [
        value
        for flag, value in itertools.pairwise(words)
        if flag == "--lang" and value in LANGUAGES
    ]
    return asked[-1] if asked else locale_language()


def _usage_error(error: click.UsageError) -> DiscrimError:
    command = error.ctx.command_path if error.ctx else "discrim"
    if isinstance(error, click.NoSuchOption):
        code = "no_flag_but" if error.possibilities else "no_flag"
        return DiscrimError(
            code, flag=error.option_name, close=error.possibilities, command=command
        )
    if isinstance(error, click.MissingParameter) and error.param:
        return DiscrimError(
            "missing_argument", name=error.param.human_readable_name, command=command
        )
    if isinstance(error, click.BadOptionUsage):
        return DiscrimError("flag_misused", flag=error.option_name, command=command)
    return DiscrimError("usage", detail=error.format_message(), command=command)


def execute(arguments: Sequence[str]) -> int:
    """Run the command, and return its exit status."""
    voice = Voice(_language(arguments), "command")
    try:
        _interface(voice).main(
            list(arguments) or ["--help"],
            "discrim",
            standalone_mode=False,
            windows_expand_args=False,
        )
    except click.Abort:
        click.echo(voice("error.interrupted"), err=True)
        return 130
    except (DiscrimError, click.UsageError, MemoryError) as error:
        refusal = (
            _usage_error(error)
            if isinstance(error, click.UsageError)
            else error
            if isinstance(error, DiscrimError)
            else DiscrimError("out_of_memory")
        )
        click.echo(printable(voice("error.prefix", message=refusal.message)), err=True)
        return 2
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # A polite kill then unwinds like Ctrl-C, and removes drafts and uploads.
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    # Importing makes many objects and no garbage, and exiting frees everything anyway.
    gc.set_threshold(20_000)
    status = execute(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
