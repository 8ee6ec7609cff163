"""The ``outfold`` command. Nothing heavy is imported until the arguments have been read."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from io import TextIOWrapper

from outfold.cli.parser import make_parser
from outfold.cli.wording import reworded
from outfold.core.errors import OutfoldError

_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = make_parser().parse_args(arguments)
    try:
        with _stdout_reserved():
            output = import_module(f"outfold.cli.commands.{options.command}").run(options)
        output.show(as_json=options.json)
        sys.stdout.flush()
    except OutfoldError as error:
        return _stop(f"error: {reworded(str(error))}", _FAILED)
    except MemoryError:
        return _stop("error: Out of memory. Use fewer rows, columns or --jobs.", _FAILED)
    except KeyboardInterrupt as interrupt:
        return _stop(f"interrupted. {interrupt}", _INTERRUPTED)
    except BrokenPipeError:
        # Python flushes once more on exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return 0


def _stop(message: str, status: int) -> int:
    from outfold.core.result import printable

    print("outfold:", printable(" ".join(message.split("\n")).strip()), file=sys.stderr)
    return status


@contextmanager
def _stdout_reserved() -> Iterator[None]:
    """Send to stderr whatever a model prints, also from compiled code or a worker process."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
