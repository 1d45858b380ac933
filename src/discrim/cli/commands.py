"""The commands with their arguments, options and help, built for click in the user's language.

The options of an analysis are declared in `discrim.request.options`. Only those that belong to the
command line alone, such as where to write, are declared here. Click passes their values on as
they were typed, and `Request.of` checks them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import click

from discrim.base.messages import LANGUAGES, DiscrimError, Translator, catalog, flag_of
from discrim.cli import help_text
from discrim.version import __version__


@dataclass(frozen=True)
class _CommandSpec:
    """What a command takes, and what runs it."""

    module: str  # The module of this package whose `run` does the work.
    arguments: Sequence[str] = ()
    # The options that `--help` lists, as `help_text` words them. With none, it lists them all.
    common_options: Sequence[str] = ()


@dataclass(frozen=True)
class _OptionSpec:
    """An option that only the command line has."""

    metavar: str | None  # What help shows for its value; None for a flag.
    commands: Sequence[str]  # Those that have it.
    repeatable: bool = False
    value_type: click.ParamType[int] | None = None  # None for text.


_COMMANDS = {
    "analyze": _CommandSpec(
        "run",
        ["file"],
        [
            "target",
            "predictors",
            "exclude",
            "id",
            "method",
            "priors",
            "stepwise",
            "pca",
            "test",
            "out",
            "predictions",
            "save",
            "lang",
        ],
    ),
    "predict": _CommandSpec(
        "run",
        ["model", "file"],
        ["predictions", "out", "id", "sheet", "target", "min_posterior", "reject", "lang"],
    ),
    "compare": _CommandSpec(
        "run",
        ["file"],
        [
            "target",
            "predictors",
            "exclude",
            "candidates",
            "priors",
            "test",
            "groups",
            "out",
            "lang",
        ],
    ),
    "export": _CommandSpec("export", ["model"]),
    "serve": _CommandSpec("serve"),
    "examples": _CommandSpec("examples"),
}
_COMMAND_LINE_OPTIONS = {
    "out": _OptionSpec("FILE", ["analyze", "predict", "compare", "export"], repeatable=True),
    "table": _OptionSpec("NAME", ["export"]),
    "keep": _OptionSpec("COLUMN", ["export"], repeatable=True),
    "precision": _OptionSpec("single|double", ["export"]),
    "predictions": _OptionSpec("FILE", ["analyze", "predict"]),
    "save": _OptionSpec("MODEL", ["analyze"]),
    "full": _OptionSpec(None, ["analyze", "predict", "compare"]),
    "port": _OptionSpec("N", ["serve"], value_type=click.IntRange(0, 65535)),
    "no_browser": _OptionSpec(None, ["serve"]),
    "lang": _OptionSpec("en|zh", list(_COMMANDS)),
}
_DEFAULT_GROUP = "output"  # Help lists an option under this heading if it names no other.


def build_program(translator: Translator) -> click.Group:
    """Return the `discrim` command, whose help is in the translator's language."""
    program = _Program(translator)
    program.params.append(
        _help_option(
            "-h", "--help", "--help-all", write=partial(help_text.of_program, _COMMANDS, translator)
        )
    )
    # It is read before parsing, and is declared here so that it may come before the command too.
    program.params.append(
        click.Option(["--lang"], type=click.Choice(LANGUAGES), expose_value=False)
    )
    return click.version_option(__version__, message="%(prog)s %(version)s")(program)


class _Option(click.Option):
    """An option that knows its `group`, the heading under which help lists it.

    Click keeps only the last value of an option that is not `multiple`. So every option with a
    value is gathered as if it were, and a second value is then refused.
    """

    def __init__(
        self,
        name: str,
        *,
        metavar: str | None,
        group: str | None = None,
        negatable: bool = False,
        **settings: Any,
    ) -> None:
        flags = flag_of(name)
        if negatable:  # A flag that may be on by default can also be turned off, or left alone.
            flags += "/" + flag_of(f"no_{name}")
            settings["default"] = None
        # With `is_flag=False`, click would make the value optional, and take -9 for an option.
        if metavar is None:
            settings["is_flag"] = True
        elif not settings.get("multiple"):
            settings |= {"multiple": True, "callback": _only_value}
        super().__init__([flags, name], metavar=metavar, **settings)
        self.group = group or _DEFAULT_GROUP

    def described(self) -> help_text.OptionHelp:
        """Return what help says of the option."""
        assert self.name is not None and self.help is not None
        flags = " / ".join([*self.opts, *self.secondary_opts])
        return help_text.OptionHelp(self.name, flags, self.metavar, self.help, self.group)


def _only_value(ctx: click.Context, option: click.Parameter, values: Sequence[object]) -> object:
    """Return the value of an option that is not meant to repeat, or None if it was not given."""
    if len(values) > 1:
        raise DiscrimError("flag_repeated", flag=option.opts[0], values=list(values))
    return values[0] if values else None


class _Program(click.Group):
    """`discrim` itself, which builds a command only when that one is asked for.

    A command's options come from the methods, and to import those is to import NumPy.
    """

    def __init__(self, translator: Translator) -> None:
        super().__init__("discrim", context_settings={"help_option_names": []})
        self.translator = translator

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return the command of this name, or None if there is none."""
        if cmd_name not in _COMMANDS:
            return None
        return _build_command(cmd_name, self.translator)


def _build_command(command: str, translator: Translator) -> click.Command:
    """Return the named command, with its arguments and all its options."""
    # `analyze` may go without its file, since given parameters may bring their own samples.
    required = command != "analyze"
    arguments = [click.Argument([name], required=required) for name in _COMMANDS[command].arguments]
    options = [*_request_options(command, translator), *_command_line_options(command, translator)]
    described = help_text.CommandHelp(
        command,
        arguments=[argument.human_readable_name for argument in arguments],
        options=[option.described() for option in options],
        common_options=_COMMANDS[command].common_options,
        translator=translator,
    )
    return click.Command(
        command,
        callback=partial(_run_command, command, translator),
        params=[
            *arguments,
            *options,
            _help_option("-h", "--help", write=described.short),
            _help_option("--help-all", write=described.full),
        ],
    )


def _help_option(*flags: str, write: Callable[[], str]) -> click.Option:
    """Return a flag that prints the text from `write` and ends the run, whatever else was typed."""

    def show(ctx: click.Context, option: click.Parameter, is_given: bool) -> None:
        if is_given:
            click.echo(write())
            ctx.exit()

    return click.Option(flags, is_flag=True, is_eager=True, expose_value=False, callback=show)


def _request_options(command: str, translator: Translator) -> list[_Option]:
    """Return the command's options that go into its `Request`."""
    from discrim.request.options import COMMAND_OPTIONS, OPTIONS

    return [
        _Option(
            name,
            metavar=OPTIONS[name].kind.metavar,
            group=OPTIONS[name].group,
            negatable=OPTIONS[name].kind.metavar is None and OPTIONS[name].default is None,
            multiple=OPTIONS[name].kind.repeatable,
            help=translator(f"help.{name}"),
        )
        for name in COMMAND_OPTIONS.get(command, ())
    ]


def _command_line_options(command: str, translator: Translator) -> list[_Option]:
    """Return the command's options that only the command line has."""
    options = []
    for name, spec in _COMMAND_LINE_OPTIONS.items():
        if command not in spec.commands:
            continue
        # A command may have words of its own for an option that it shares.
        entry = f"{command}_{name}" if f"{command}_{name}" in catalog("help") else name
        option = _Option(
            name,
            metavar=spec.metavar,
            multiple=spec.repeatable,
            type=spec.value_type,
            help=translator(f"help.{entry}"),
        )
        options.append(option)
    return options


def _run_command(command: str, translator: Translator, /, **values: object) -> None:
    """Check what click cannot, and pass the parsed values to the command's module."""
    # The language was read before parsing, and so is only checked here.
    if values.pop("lang") not in (None, *LANGUAGES):
        raise DiscrimError("bad_language")
    if command == "analyze" and values["file"] is None and values["parameters"] is None:
        raise DiscrimError("missing_argument", name="FILE", command="discrim analyze")
    module = import_module(f"discrim.cli.{_COMMANDS[command].module}")
    module.run(command, translator, **values)
