"""What really ran, in plain values, so that a methods paragraph can be written from a result."""

import platform
import sys
from dataclasses import dataclass

from outfold.core.data import Dataset
from outfold.core.schedule import Design
from outfold.core.version import __version__

_LIBRARIES = {
    "sklearn": "scikit-learn",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "imblearn": "imbalanced-learn",
}


@dataclass(frozen=True)
class Tuning:
    """A search. ``inner`` is the design inside each training set, if the search was nested."""

    parameters: tuple[str, ...]
    candidates: int
    metric: str
    rule: str
    race: bool
    inner: Design | None = None


@dataclass(frozen=True)
class Provenance:
    """``classes``, ``groups`` and ``times`` are counts, or None where there are none."""

    design: Design
    rows: int
    classes: int | None
    groups: int | None
    times: int | None
    weighted: bool
    seed: int
    versions: dict[str, str]
    tuning: Tuning | None = None

    @classmethod
    def of(
        cls, data: Dataset, design: Design, seed: int, tuning: Tuning | None = None
    ) -> "Provenance":
        structure = data.structure
        return cls(
            design=design,
            rows=data.n,
            classes=None if data.classes is None else len(data.classes),
            groups=None if structure.group_names is None else structure.n_units,
            times=None if structure.times is None else len(structure.times.distinct),
            weighted=data.weights is not None,
            seed=int(seed),
            versions=loaded_versions(),
            tuning=tuning,
        )


def loaded_versions() -> dict[str, str]:
    """Outfold, Python, and the numerical libraries that this process has imported."""
    loaded = {
        name: str(sys.modules[module].__version__)
        for module, name in _LIBRARIES.items()
        if hasattr(sys.modules.get(module), "__version__")
    }
    return {"Outfold": __version__, "Python": platform.python_version(), **loaded}
