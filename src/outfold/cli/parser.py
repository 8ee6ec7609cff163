"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from outfold.core.version import __version__

EXAMPLES = ("diabetes", "breast-cancer", "iris", "wine")
_MODEL_HELP = "baseline, linear, ridge, lasso, logistic, knn, forest, boosting or module:object"


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(
            formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )

    def error(self, message: str) -> NoReturn:
        shown = message if message.isprintable() else ascii(message)
        self.exit(2, f"outfold: error: {shown}. See '{self.prog} --help'.\n")


def make_parser() -> ArgumentParser:
    parser = _Parser(
        prog="outfold",
        description="How well will a model do on new data, which one is best, and how sure is it?",
        epilog=_examples(
            "compare --example diabetes",
            "compare patients.xlsx --target outcome --group patient --out results",
            "compare --help",
        ),
    )
    parser.add_argument("--version", action="version", version=f"outfold {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for add in (_compare, _curve, _bootstrap, _folds, _audit, _seal, _final):
        add(commands)
    return parser


def _compare(commands: Any) -> None:
    parser = _command(
        commands,
        "compare",
        "rank tuned models by nested cross-validation, with intervals",
        "--example diabetes",
        "penguins.csv --target species --out results",
        "visits.xlsx --target score --group patient --drop notes --json",
        "sales.csv --target units --time date --model ridge --model boosting",
    )
    _data_options(parser)
    _model_options(parser, "repeat it for several (default: a set that suits the task)")
    _design_options(parser)
    _run_options(parser)
    _file_options(parser)


def _curve(commands: Any) -> None:
    parser = _command(
        commands,
        "curve",
        "draw a learning curve: would more data help?",
        "penguins.csv --target body_mass_g --model forest --out results",
    )
    _data_options(parser)
    _model_options(parser, "default: ridge or logistic").add_argument(
        "--sizes", type=_sizes, metavar="A,B", help="training sizes, as shares or counts"
    )
    _design_options(parser)
    _run_options(parser)
    _file_options(parser)


def _bootstrap(commands: Any) -> None:
    parser = _command(
        commands,
        "bootstrap",
        "estimate one model's error by the .632+ bootstrap",
        "cars.csv --target mpg --model linear --resamples 500",
    )
    _data_options(parser)
    _model_options(parser, "default: ridge or logistic").add_argument(
        "--resamples", type=int, default=200, metavar="N", help="default: 200"
    )
    _run_options(parser)
    _file_options(parser)


def _folds(commands: Any) -> None:
    parser = _command(
        commands,
        "folds",
        "write each row's fold as CSV, for use in other tools",
        "visits.csv --target outcome --group patient --cv 5 --out folds.csv",
    )
    _data_options(parser)
    _design_options(parser)
    parser.add_argument("--out", metavar="FILE", help="write here, not to standard output")
    _file_options(parser)


def _audit(commands: Any) -> None:
    parser = _command(
        commands,
        "audit",
        "look for leaks that would flatter any model",
        "visits.csv --target outcome",
    )
    _data_options(parser)
    _file_options(parser)


def _seal(commands: Any) -> None:
    parser = _command(
        commands,
        "seal",
        "set a test set aside, and write the rows to work with",
        "visits.csv --target outcome --group patient --out study",
    )
    _data_options(parser)
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder for the parts")
    parser.add_argument(
        "--test", type=float, default=0.2, metavar="SHARE", help="the share to seal (default: 0.2)"
    )
    _file_options(parser)


def _final(commands: Any) -> None:
    parser = _command(
        commands, "final", "score one model on a sealed test set, once", "study --model forest"
    )
    parser.add_argument("folder", metavar="DIR", help="the folder that 'outfold seal' wrote")
    _feature_options(parser)
    _model_options(parser, "required").add_argument(
        "--again", action="store_true", help="look once more; the score is then no test estimate"
    )
    _run_options(parser, has_report=False)


def _command(commands: Any, name: str, purpose: str, *examples: str) -> Any:
    parser = commands.add_parser(
        name,
        help=purpose,
        usage=f"outfold {name} {'DIR --model NAME' if name == 'final' else 'FILE --target COL'}"
        " [options]",
        prog=f"outfold {name}",
        description=purpose[0].upper() + purpose[1:],
        epilog=_examples(*(f"{name} {example}" for example in examples)),
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    return parser


def _examples(*lines: str) -> str:
    return "\n  outfold ".join(["examples:", *lines])


def _data_options(parser: Any) -> None:
    group = parser.add_argument_group("data")
    add = group.add_argument
    add("file", nargs="?", metavar="FILE", help="CSV, TSV, gzip, xlsx, Parquet, or - for stdin")
    add("--example", choices=EXAMPLES, metavar="NAME", help=f"or one of: {', '.join(EXAMPLES)}")
    add("--target", metavar="COL", help="the column to predict")
    add("--group", metavar="COL", help="rows that share this value stay in one fold")
    add("--time", metavar="COL", help="always train on the past and test on what follows")
    add("--weight", metavar="COL", help="how much each row counts, in fits and scores")
    add("--task", choices=("regression", "classification"), help="default: by the target")
    _feature_options(group)


def _feature_options(group: Any) -> None:
    for name, purpose in (
        ("--features", "use just these columns (default: all but identifiers and free text)"),
        ("--drop", "leave these columns out"),
        ("--categorical", "read these columns as labels, also if they hold numbers"),
    ):
        group.add_argument(name, action="append", default=[], metavar="A,B", help=purpose)


def _model_options(parser: Any, remark: str) -> Any:
    group = parser.add_argument_group("models")
    add = group.add_argument
    add("--model", action="append", default=[], metavar="NAME", help=f"{_MODEL_HELP}; {remark}")
    add(
        "--metric",
        action="append",
        default=[],
        metavar="NAME",
        help="mse (default), rmse, mae, r2...; for classes brier (default), log_loss, error, "
        "accuracy, auc, f1...",
    )
    return group


def _design_options(parser: Any) -> None:
    add = parser.add_argument_group("design").add_argument
    add("--cv", metavar="PLAN", help="10 (default), 5x10 (5 repeats), loo, holdout or rolling")
    for name, purpose in (
        ("--initial", "the first training period (default: 0.5, half of the times)"),
        ("--horizon", "each test period, such as 7 or '3 months' (default: ten periods)"),
        ("--window", "train on this much of the past only"),
        ("--gap", "leave this much out before each test period"),
    ):
        add(name, type=_span, metavar="SPAN", help=f"rolling: {purpose}")


def _run_options(parser: Any, has_report: bool = True) -> None:
    add = parser.add_argument_group("running").add_argument
    if has_report:
        add("--out", metavar="DIR", help="write report.html, result.json and predictions.csv here")
    add("--jobs", type=int, metavar="N", help="workers (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="run the fits on this Dask scheduler")
    add("--timeout", type=float, metavar="SECONDS", help="stop if one fit takes longer")
    add("--store", metavar="DIR", help="keep all fits here (default: a checkpoint until done)")
    add("--no-store", action="store_true", help="write no checkpoint, and resume nothing")


def _file_options(parser: Any) -> None:
    add = parser.add_argument_group("when the file is ambiguous").add_argument
    add("--sheet", metavar="NAME", help="the workbook's sheet, by name or number")
    add("--header", type=int, metavar="LINE", help="the line of the column names; 0 for none")
    add("--separator", type=_separator, metavar="CHAR", help="one character, tab or space")
    add("--decimal", choices=("point", "comma"), help="the decimal mark")
    add("--dates", choices=("dmy", "mdy"), help="whether 01/02/2024 has the day or month first")
    add("--case", choices=("merge", "keep"), help="for labels that differ only in case")
    add("--missing", action="append", default=[], metavar="TEXT", help="also counts as missing")


def _separator(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(mark) != 1 or mark in '"\r\n':
        raise ArgumentTypeError(f"{text!r} is no separator. Pass one character, tab or space")
    return mark


def _span(text: str) -> float | str:
    """A count, a share, or a duration in words."""
    return _size(text) if text.replace(".", "", 1).isdecimal() else text


def _size(text: str) -> float:
    return int(text) if text.strip().isdecimal() else float(text)


def _sizes(text: str) -> list[float]:
    try:
        return [_size(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no list of numbers such as 0.1,0.5,1.0") from None
