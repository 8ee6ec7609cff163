import errno
import functools
import importlib
import os
import sqlite3
import sys
import textwrap
import types
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import regression_data
from run.fakes import Traced, fitters, start_script
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import outfold as of
from outfold.run.store import checkpoint, places, records
from outfold.run.store.digests import Digester

X, y = regression_data()
GRID = {"shift": [0.0, 1.0]}
FIXTURE = Path(__file__).parent / "store-v1"


@pytest.fixture
def options(tmp_path):
    return {"store": tmp_path / "store", "cv": 3, "n_jobs": 1}


def real_fits(result):
    return int(result.explain().split("real fits: ")[1].split()[0])


def test_a_rerun_and_a_larger_grid_fit_only_what_is_new(options, log):
    model = Traced(log=log, trouble="warn")
    first = of.select(model, GRID, X, y, **options)
    assert len(fitters(log)) == 6
    again = of.select(model, GRID, X, y, metric=["mse", "mae"], **options)
    assert not fitters(log) and "reused from the store: 6" in again.explain()
    assert np.array_equal(again.estimates, first.estimates) and again.estimate == first.estimate
    assert again.findings == first.findings
    larger = of.select(model, {"shift": [2.0, 1.0, 0.0]}, X, y, **options)
    assert len(fitters(log)) == 3
    assert larger.estimates[:0:-1].tolist() == first.estimates.tolist()


def test_a_larger_grid_fits_only_what_is_new_behind_a_pipeline(options, log):
    model = make_pipeline(MinMaxScaler(), Traced(log=log))
    of.select(model, {"traced__shift": [0, 1]}, X, y, **options)
    fitters(log)
    larger = of.select(model, {"traced__shift": [3, 0, 2, 1]}, X, y, **options)
    assert len(fitters(log)) == 6 and larger.engine == "pipeline"
    plain = of.select(model, {"traced__shift": [3, 0, 2, 1]}, X, y, cv=3, engine="refit")
    assert np.array_equal(larger.estimates, plain.estimates)


def test_a_larger_grid_fits_only_what_is_new_behind_an_ensemble(options):
    model, grid = RandomForestRegressor(), {"n_estimators": [2, 4], "max_depth": [1, 2]}
    of.select(model, grid | {"max_depth": [1]}, X, y, **options)
    larger = of.select(model, grid, X, y, **options)
    assert real_fits(larger) == 3 and larger.engine != "refit"
    assert real_fits(of.select(model, grid, X, y, **options)) == 0
    plain = of.select(model, grid, X, y, cv=3, engine="refit")
    assert larger.estimates == pytest.approx(plain.estimates, rel=1e-12)


CHANGES = {
    "a value of X": {"X": np.where(np.arange(5) == 4, 0.0, X)},
    "the type of X": {"X": pd.DataFrame(X)},
    "y": {"y": y + (np.arange(80) == 7)},
    "weights": {"sample_weight": np.arange(80.0)},
    "the seed": {"seed": 1},
    "the splits": {"cv": of.KFold(3, seed=9)},
    "the engine": {"engine": "refit"},
}


@pytest.mark.parametrize("change", CHANGES)
def test_other_inputs_are_never_served(change, options):
    call = {"model": Traced(), "X": X, "y": y, **options}
    of.evaluate(**call)
    assert real_fits(of.evaluate(**call | CHANGES[change])) == 3
    assert real_fits(of.evaluate(**call)) == 0


def test_another_library_version_is_never_served(options, monkeypatch):
    of.evaluate(Traced(), X, y, **options)
    monkeypatch.setattr(sklearn, "__version__", "99")
    assert real_fits(of.evaluate(Traced(), X, y, **options)) == 3


USER_CODE = """
import functools
import numpy as np
import helpers_of_a_user as helpers
from sklearn.base import BaseEstimator, RegressorMixin

SCALE, TABLE, NAMES = 101, np.array([102.0]), {"a", "b", "103"}

@functools.cache
def cached():
    return 104

def make(offset):
    return lambda: offset

closed = make(105)

class Base(RegressorMixin, BaseEstimator):
    level = 106

    @property
    def inherited(self):
        return 107

    @staticmethod
    def static(default=108):
        return default

class Model(Base):
    def fit(self, X, y):
        from lazy_of_a_user import LATE
        parts = [SCALE, TABLE[0], int(min(NAMES)), cached(), closed(), self.level, LATE]
        self.value_ = sum([*parts, self.inherited, self.static(), helpers.help()]) + 111
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)
"""


def load_user_code(monkeypatch, tmp_path, edit):
    sources = {
        "helpers_of_a_user": "def help():\n    return 109",
        "lazy_of_a_user": "LATE = 110",
        "model_of_a_user": USER_CODE,
    }
    for name, source in sources.items():
        monkeypatch.setitem(sys.modules, name, module := types.ModuleType(name))
        module.__file__ = str(tmp_path / f"{name}.py")
        exec(edit(source), vars(module))
    return module.Model()


@pytest.mark.parametrize("number", range(101, 112))
def test_changed_user_code_is_never_served(number, options, monkeypatch, tmp_path):
    def prediction(edit):
        result = of.evaluate(load_user_code(monkeypatch, tmp_path, edit), X, y, **options)
        return result.predictions["prediction"][0], real_fits(result)

    total = sum(range(101, 112))
    assert prediction(str) == (total, 3)
    assert prediction(lambda source: f"# A comment.\n{source}") == (total, 0)
    assert prediction(lambda source: source.replace(str(number), "0")) == (total - number, 3)


def power(X, y, exponent):
    return lambda new: (new[:, 0] ** exponent).astype(float)


@pytest.mark.parametrize(
    "make",
    [
        lambda k: functools.update_wrapper(functools.partial(power, exponent=k), power),
        lambda k: functools.partial(
            lambda X, y, f: lambda new: f(new[:, 0]), f=np.frompyfunc(lambda x: x**k, 1, 1)
        ),
    ],
)
def test_a_function_that_hides_behind_a_name_is_never_served(make, options):
    def model(k):
        function = make(k)
        return of.FunctionModel(lambda X, y: function(X, y))

    assert of.evaluate(model(1), X, y, **options).estimate != (
        of.evaluate(model(2), X, y, **options).estimate
    )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_folder_without_init_is_user_code(n_jobs, options, tmp_path, monkeypatch):
    name = f"folder_of_a_user_{n_jobs}"
    (tmp_path / name).mkdir()
    (tmp_path / name / "constants.py").write_text("LEVEL = 1")
    monkeypatch.syspath_prepend(tmp_path)
    constants, folder = importlib.import_module(f"{name}.constants"), sys.modules[name]
    model = of.FunctionModel(lambda X, y: lambda new: np.full(len(new), folder.constants.LEVEL))
    for constants.LEVEL in (1, 2):
        result = of.evaluate(model, X, y, **options | {"n_jobs": n_jobs})
        assert set(result.predictions["prediction"]) == {constants.LEVEL}
        assert not {"not-parallel", "not-stored"} & {finding.code for finding in result.findings}


def coded(names):
    return pa.DictionaryArray.from_arrays([names.index(name) for name in "ab" * 40], list(names))


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (pa.table, [coded("ab"), coded("ba")]),
        (pa.table, [pa.array(range(80), pa.timestamp("s", zone)) for zone in ("UTC", "+09:00")]),
        (pa.table, [[gap, *y[1:]] for gap in (None, np.nan)]),
        (pl.DataFrame, [[gap, *y[1:]] for gap in (None, np.nan)]),
    ],
)
def test_tables_that_are_equal_only_as_arrays_are_told_apart(table, columns, options):
    results = [of.evaluate(Traced(), table({"x": x}), y, **options) for x in columns * 2]
    assert list(map(real_fits, results)) == [3, 3, 0, 0]


def test_a_digest_is_the_same_in_another_process(tmp_path, monkeypatch):
    load_user_code(monkeypatch, tmp_path, str)
    (tmp_path / "helpers_of_a_user.py").write_text("def help():\n    return 109")
    (tmp_path / "lazy_of_a_user.py").write_text("LATE = 110")
    ending = """
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from outfold.run.store.digests import Digester
first = make_column_transformer((FunctionTransformer(np.log1p), make_column_selector("a")))
digest = Digester()(make_pipeline(first, SelectKBest(f_regression), Model())).hex()
"""
    script = start_script(tmp_path, f"{USER_CODE}{ending}print(digest)")
    exec(ending, here := vars(sys.modules["model_of_a_user"]))
    assert script.communicate() == (here["digest"] + "\n", "")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from([0.0, 1.0, "1", "<", ">\n"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.tuples(inner) | st.dictionaries(st.just(1), inner)
    ),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None)
@given(VALUES, VALUES)
def test_digests_are_equal_only_for_equal_values(first, second):
    assert (Digester()(first) == Digester()(second)) == (repr(first) == repr(second))


def test_a_model_that_counts_its_own_fits_is_still_served(options):
    class Counting(Traced):
        fits = 0

        def fit(self, X, y):
            Counting.fits += 1
            return super().fit(X, y)

    for shifts, fits in [([0], 3), ([0], 3), ([0, 1], 6), ([1, 2, 0], 9)]:
        of.select(Counting(), {"shift": shifts}, X, y, **options)
        assert Counting.fits == fits


def test_a_model_that_cannot_be_looked_into_is_not_stored(options):
    database = sqlite3.connect(":memory:")

    class Queries(Traced):
        def fit(self, X, y):
            return super().fit(X, y + database.execute("select 1").fetchone()[0])

    results = [of.evaluate(Queries(), X, y, **options) for _ in range(2)]
    database.close()
    assert real_fits(results[1]) == 3
    assert "not-stored" in [finding.code for finding in results[1].findings]


def test_damage_anywhere_costs_only_the_damaged_fits(options):
    first = of.evaluate(Traced(), X, y, **options)
    (file,) = options["store"].rglob("*.fits")
    whole = file.read_bytes()
    for place in [*range(0, 48, 5), *range(48, len(whole), 97)]:
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for damaged, most in ((flipped, 1), (whole[:place], 3)):
            for other in file.parent.iterdir():
                other.unlink()
            file.write_bytes(damaged)
            again = of.evaluate(Traced(), X, y, **options)
            assert 1 <= real_fits(again) <= most and again.estimate == first.estimate
    assert real_fits(of.evaluate(Traced(), X, y, **options)) == 0


def test_two_processes_share_a_store(options, tmp_path):
    source = """
        import outfold as of, numpy as np
        from sklearn.tree import DecisionTreeRegressor
        X = np.random.default_rng(0).normal(size=(60, 3))
        def search(sizes):
            grid = {"min_samples_leaf": sizes}
            return of.select(DecisionTreeRegressor(), grid, X, X[:, 0], store="store", n_jobs=1)
    """
    script = start_script(tmp_path, source + "    print(flush=True); search([1, 2, 3, 4])")
    script.stdout.readline()
    exec(textwrap.dedent(source).replace('"store"', repr(str(options["store"]))), here := {})
    own = here["search"]([6, 5, 4, 3])
    assert script.communicate() == ("", "")
    both = here["search"]([6, 5, 4, 3, 2, 1])
    assert real_fits(both) == 0 and np.array_equal(both.estimates[:4], own.estimates)


def fill_disk_after(count, monkeypatch):
    append, calls = records.Folder._append, iter(range(count))

    def failing(*arguments):
        if next(calls, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return append(*arguments)

    monkeypatch.setattr(records.Folder, "_append", failing)


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(options, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(of.OutfoldError, match="No space left"):
        fill_disk_after(2, patch)
        of.evaluate(Traced(), X, y, **options)
    assert real_fits(of.evaluate(Traced(), X, y, **options)) == 1


def test_a_store_that_is_a_file_is_refused_before_any_fit(options, log):
    options["store"].touch()
    with pytest.raises(of.OutfoldError, match="Cannot write"):
        of.evaluate(Traced(log=log), X, y, **options)
    assert not fitters(log)


def test_version_1_of_the_format_is_read():
    folder = records.Folder(FIXTURE)
    record, position = folder.find(b"second candidate")
    outcome = records.decode(record.read(), [position])
    outputs = outcome.block.outputs
    assert outputs.predicted.tolist() == [[1, 0]]
    assert outputs.scores.tolist() == [[[0.25, 0.75], [1.0, 0.0]]]
    assert outcome.block.doubtful.tolist() == [[False]]
    assert outcome.block.findings == (of.Finding("code", "message"),)
    assert (outcome.kept_from, outcome.warnings) == ("pipeline", ((UserWarning, "careful"),))
    assert folder.aliases == {b"digest after fit": b"digest before it"}


def test_a_checkpoint_is_written_when_long_and_cleared_on_success(tmp_path, monkeypatch, log):
    monkeypatch.setenv("OUTFOLD_CACHE", str(cache := tmp_path / "cache"))
    monkeypatch.setattr(places, "_SECONDS_BEFORE_A_CHECKPOINT", 600)
    model = Traced(log=log, trouble="interrupt_once", when=1.0)

    def command(grid):
        with checkpoint("a command") as store:
            result = of.select(model, grid, X, y, cv=3, n_jobs=1, store=store)
            return result, list(cache.rglob("*.fits"))

    assert not command({"shift": [0.0]})[1] and not cache.exists()
    with pytest.raises(KeyboardInterrupt):
        command(GRID)
    monkeypatch.setattr(places, "_SECONDS_BEFORE_A_CHECKPOINT", 0)
    resumed, files = command(GRID)
    assert real_fits(resumed) == 3 and len(files) == 2
    assert not list(cache.rglob("*.fits"))


def test_a_checkpoint_never_makes_a_run_fail(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("OUTFOLD_CACHE", str(tmp_path / "file"))
    monkeypatch.setattr(places, "_SECONDS_BEFORE_A_CHECKPOINT", 0)
    with checkpoint("a command") as store:
        assert real_fits(of.evaluate(Traced(), X, y, cv=3, store=store)) == 3
