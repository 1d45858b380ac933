"""The program's entry point: it runs a command, and turns a refusal into one line and a status."""

import errno
import gc
import io
import itertools
import signal
import sys
from collections.abc import Sequence

import click

from discrim.base.messages import LANGUAGES, DiscrimError, Translator, locale_language, printable
from discrim.cli.commands import build_program

# Exit statuses.
_SUCCEEDED = 0
_REFUSED = 2
_INTERRUPTED = 130  # The shells' convention: 128 plus the number of SIGINT.

# The ways in which printing can fail: no space or quota, too large a file, or a broken stream.
_OUTPUT_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)

_SIMPLIFIED_CHINESE = "们"  # A character that the Japanese, Korean and Big5 encodings lack too.


def main() -> None:
    """Prepare the process, run the command in `sys.argv`, and exit with its status."""
    prepare_process()
    status = execute(sys.argv[1:])
    gc.freeze()  # Exiting frees everything anyway.
    sys.exit(status)


def prepare_process() -> None:
    """Set up the standard streams, the signals and the garbage collector for a run of discrim."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            _choose_encoding(stream)
    _treat_termination_as_interrupt()
    gc.set_threshold(20_000)  # Importing makes many objects and no garbage.


def _choose_encoding(stream: io.TextIOWrapper) -> None:
    """Make a file or a pipe UTF-8 if its own encoding has no Chinese, as on a Western Windows.

    One in GBK stays so, since that is what `more` and PowerShell read on a Chinese Windows. A
    terminal knows best what it can show. A character that is still lacking must not end the run.
    """
    has_chinese = bool(_SIMPLIFIED_CHINESE.encode(stream.encoding, errors="ignore"))
    if not has_chinese and not stream.isatty():
        stream.reconfigure(encoding="utf-8")
    stream.reconfigure(errors="backslashreplace")


def _treat_termination_as_interrupt() -> None:
    """Make a polite kill unwind like Ctrl-C, so that drafts and uploads are removed.

    A signal that is being ignored, as under `nohup`, is left so.
    """
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = signal.Signals.__members__.get(name)  # No system has all three.
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def execute(arguments: Sequence[str]) -> int:
    """Run the command with these arguments, and return its exit status."""
    translator = Translator(_language(arguments), "command")
    try:
        build_program(translator).main(
            list(arguments) or ["--help"],
            prog_name="discrim",
            standalone_mode=False,  # Errors come here, to be said in the user's language.
            windows_expand_args=False,
        )
    except click.Abort:
        click.echo(translator("error.interrupted"), err=True)
        return _INTERRUPTED
    except DiscrimError as error:
        refusal = error
    except click.UsageError as error:
        refusal = _usage_refusal(error)
    except MemoryError:
        refusal = DiscrimError("out_of_memory")
    except OSError as error:
        if error.errno not in _OUTPUT_FAILURES:
            raise
        # Files have their own messages, so this is standard output. Exiting would flush it again.
        sys.stdout = io.StringIO()
        refusal = DiscrimError("cannot_print", reason=error.strerror)
    else:
        return _SUCCEEDED
    click.echo(printable(translator("error.prefix", message=refusal.message)), err=True)
    return _REFUSED


def _language(arguments: Sequence[str]) -> str:
    """Return the language of the last valid `--lang`, or else that of the locale.

    It must be known before click parses anything, since help and usage errors are in it too.
    """
    words = []
    for argument in arguments:
        if argument.startswith("--lang="):
            words += argument.split("=", 1)
        else:
            words.append(argument)
    requested = [
        value
        for flag, value in itertools.pairwise(words)
        if flag == "--lang" and value in LANGUAGES
    ]
    return requested[-1] if requested else locale_language()


def _usage_refusal(error: click.UsageError) -> DiscrimError:
    """Return click's complaint as a refusal of our own, which can be translated."""
    command = error.ctx.command_path if error.ctx else "discrim"
    if isinstance(error, click.NoSuchOption):
        code = "no_flag_but" if error.possibilities else "no_flag"
        return DiscrimError(
            code, flag=error.option_name, close=error.possibilities, command=command
        )
    if isinstance(error, click.MissingParameter) and error.param:
        name = error.param.human_readable_name
        return DiscrimError("missing_argument", name=name, command=command)
    if isinstance(error, click.BadOptionUsage):
        return DiscrimError("flag_misused", flag=error.option_name, command=command)
    return DiscrimError("usage", detail=error.format_message(), command=command)
