"""The command's options and help, and how it ends."""

import errno
import gc
import io
import itertools
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from discrim.base.messages import (
    LANGUAGES,
    DiscrimError,
    Translator,
    catalog,
    flag_of,
    locale_language,
    printable,
)
from discrim.version import __version__

_ARGUMENTS = {
    "analyze": ["file"],
    "predict": ["model", "file"],
    "compare": ["file"],
    "export": ["model"],
    "serve": [],
    "examples": [],
}
# Name: metavar (None for a flag), and the commands that have it.
_OWN_OPTIONS = {
    "out": ("FILE", ("analyze", "predict", "compare", "export")),
    "table": ("NAME", ("export",)),
    "keep": ("COLUMN", ("export",)),
    "predictions": ("FILE", ("analyze", "predict")),
    "save": ("MODEL", ("analyze",)),
    "full": (None, ("analyze", "predict", "compare")),
    "port": ("N", ("serve",)),
    "no_browser": (None, ("serve",)),
    "lang": ("en|zh", tuple(_ARGUMENTS)),
}


class _Command(click.Command):
    """Help in the user's language, with the options in groups."""

    translator: Translator

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(
            ctx.command_path,
            " ".join(self.collect_usage_pieces(ctx)),
            self.translator("help.usage"),
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                group = parameter.group if isinstance(parameter, _Option) else "output"
                groups.setdefault(group, []).append(record)
        for group, records in groups.items():
            with formatter.section(self.translator(f"option.group_{group}")):
                formatter.write_dl(records)


class _Group(_Command, click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Built when asked for, since its options come from the methods, which import NumPy."""
        return _command(cmd_name, self.translator) if cmd_name in _ARGUMENTS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section(self.translator("help.commands")):
            formatter.write_dl([(name, self.translator(f"help.{name}")) for name in _ARGUMENTS])

    format_options = format_commands


class _Option(click.Option):
    def __init__(
        self,
        name: str,
        metavar: str | None,
        repeatable: bool,
        group: str | None,
        translator: Translator,
    ) -> None:
        super().__init__(
            [flag_of(name), name],
            is_flag=metavar is None,
            multiple=repeatable,
            metavar=metavar,
            help=translator(f"help.{name}"),
            type=click.IntRange(0, 65535) if name == "port" else None,
        )
        self.group = group or "output"


def _command(name: str, translator: Translator) -> click.Command:
    from discrim.request.options import COMMAND_OPTIONS, OPTIONS

    def run(**values: Any) -> None:
        if values.pop("lang") not in (None, *LANGUAGES):
            raise DiscrimError("bad_language")
        if name == "analyze" and values["file"] is None and values["parameters"] is None:
            raise DiscrimError("missing_argument", name="FILE", command="discrim analyze")
        module = import_module(f"discrim.cli.{'run' if 'file' in _ARGUMENTS[name] else name}")
        module.run(name, translator, **values)

    # Given parameters may bring their own samples.
    parameters: list[click.Parameter] = [
        click.Argument([each], required=name != "analyze") for each in _ARGUMENTS[name]
    ]
    for each in COMMAND_OPTIONS.get(name, ()):
        kind, group = OPTIONS[each].kind, OPTIONS[each].group
        parameters.append(_Option(each, kind.metavar, kind.repeatable, group, translator))
    for each, (metavar, commands) in _OWN_OPTIONS.items():
        if name in commands:
            parameters.append(
                option := _Option(each, metavar, each in ("out", "keep"), None, translator)
            )
            if f"{name}_{each}" in catalog("help"):
                option.help = translator(f"help.{name}_{each}")
    command = _Command(name, callback=run, params=parameters, help=translator(f"help.{name}"))
    return click.help_option("-h", "--help", help=translator("help.help"))(command)


def _interface(translator: Translator) -> click.Group:
    _Command.translator = translator
    group = _Group(
        "discrim",
        help=translator("help.discrim"),
        epilog=translator("help.example"),
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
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
    translator = Translator(_language(arguments), "command")
    try:
        _interface(translator).main(
            list(arguments) or ["--help"],
            "discrim",
            standalone_mode=False,
            windows_expand_args=False,
        )
    except click.Abort:
        click.echo(translator("error.interrupted"), err=True)
        return 130
    except DiscrimError as error:
        refusal = error
    except click.UsageError as error:
        refusal = _usage_error(error)
    except MemoryError:
        refusal = DiscrimError("out_of_memory")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF):
            raise
        # Files have their own messages, so this is standard output. Exiting would flush it again.
        sys.stdout = io.StringIO()
        refusal = DiscrimError("cannot_print", reason=error.strerror)
    else:
        return 0
    click.echo(printable(translator("error.prefix", message=refusal.message)), err=True)
    return 2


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
