"""The library's remedies name Python arguments. On the command line they name options."""

_OPTIONS = {
    "again=True": "--again",
    "LeaveOneOut()": "--cv loo",
    "KFold(5, repeats=5)": "--cv 5x5",
    "Leave cv unset": "Leave --cv out",
    "leave sample_weight out": "leave --weight out",
    "takes no sample_weight": "takes no weights",
    "as the groups": "with --group",
    "as the time": "with --time",
    "n_jobs is": "--jobs is",
    "Extend the grid.": "For a wider grid, pass your own outfold.Tuned as --model module:object.",
    "; a search can go on with on_error='skip'": ", or name other models with --model",
    "model__": "",
}


def reworded(text: str) -> str:
    for argument, option in _OPTIONS.items():
        text = text.replace(argument, option)
    return text
