"""Plots show the result's own numbers, keep labels as text and leave Matplotlib as it was."""

import io

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold, validation_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor
from specimens import ALPHAS, GROUPS, LABELS, QUIET, THREE, X, Y, draw, specimen

import outfold as of
from outfold.report.plots import probabilities
from outfold.report.plots.style import VERMILION


def axes():
    return Figure().subplots()


def drawn(ax):
    """Each line's points by its name in the legend."""
    looks = {(line.get_color(), line.get_linestyle()): line for line in ax.lines}
    legend = ax.get_legend()
    return {
        text.get_text(): looks[handle.get_color(), handle.get_linestyle()].get_xydata()
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
        if isinstance(handle, mpl.lines.Line2D)
    }


def svg_of(ax):
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def test_new_axes_come_from_pyplot_and_no_setting_changes(tmp_path):
    import matplotlib.pyplot as plt

    with mpl.rc_context({"backend": "agg"}):
        plt.close(plt.figure())
        before, figures = dict(mpl.rcParams), plt.get_fignums()
        specimen("selection").plot(ax=axes())
        specimen("bootstrap").report(tmp_path / "page.html")
        assert plt.get_fignums() == figures
        ax = specimen("regression").plot()
        assert ax.figure is plt.gcf()
        assert dict(mpl.rcParams) == before
        plt.close(ax.figure)


def test_an_unknown_kind_lists_those_that_fit():
    with pytest.raises(of.OutfoldError, match="'roc'.*predictions, scores"):
        specimen("regression").plot("roc")


def test_the_validation_curve_is_scikit_learns():
    folds, alphas = KFold(4), ALPHAS["alpha"]
    result = of.select(Ridge(), {"alpha": alphas[::-1]}, X, Y, cv=folds, rule="1se", **QUIET)
    options = {"param_range": alphas, "cv": folds, "scoring": "neg_mean_squared_error"}
    train, test = validation_curve(Ridge(), X, Y, param_name="alpha", **options)
    ax = axes()
    assert result.plot(ax=ax) is ax
    lines = drawn(ax)
    np.testing.assert_allclose(lines["validation"], np.column_stack([alphas, -test.mean(1)]))
    np.testing.assert_allclose(lines["training"][:, 1], -train.mean(1))
    assert lines["chosen"][0, 0] == result.best_params["alpha"]
    best, (band,) = test.mean(1).argmax(), ax.patches
    assert band.get_y() == pytest.approx(-test[best].mean())
    assert band.get_height() == pytest.approx(test[best].std(ddof=1) / 2)
    assert ax.get_xscale() == "log"


def test_a_grid_is_cut_through_its_winner_and_none_gets_a_place():
    grid = {"max_depth": [None, 1, 2, 4], "min_samples_leaf": [1, 8]}
    result = of.select(DecisionTreeRegressor(), grid, X, Y, cv=3, **QUIET)
    ax, leaf = result.plot(ax=axes()), result.best_params["min_samples_leaf"]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "2", "4", "None"]
    own = [params["min_samples_leaf"] == leaf for params in result.candidates]
    np.testing.assert_allclose(drawn(ax)["validation"][:, 1], np.roll(result.estimates[own], -1))


def test_models_and_differences_show_their_intervals():
    result = specimen("comparison")
    for kind, expected in {
        "models": {name: one.interval() for name, one in result.evaluations.items()},
        "differences": result.differences,
    }.items():
        ax = result.plot(kind, ax=axes())
        names = [label.get_text() for label in ax.get_yticklabels()]
        assert sorted(names) == sorted(expected)
        for name, bar in zip(names, ax.lines[-2 * len(names) :: 2], strict=True):
            assert list(bar.get_xdata()) == [expected[name].low, expected[name].high]


@pytest.mark.parametrize("name", ["binary", "multiclass"])
def test_the_area_under_the_roc_curve_is_the_auc(name):
    result = specimen(name)
    curves = list(probabilities.roc_curves(result.table).values())
    area = np.trapezoid(np.mean(curves, axis=0), probabilities.FALSE_RATES)
    assert area == pytest.approx(result.rescore("auc").estimate, abs=0.002)


def test_roc_never_pools_folds():
    """Pooled, the scores of a model that knows only the prior would have an AUC far below 0.5."""
    folds = of.evaluate(DummyClassifier(), X, LABELS, cv=of.KFold(6, stratify=False), **QUIET)
    np.testing.assert_allclose(probabilities.roc_curves(folds.table)[1], probabilities.FALSE_RATES)
    alone = of.evaluate(DummyClassifier(), X, LABELS, cv=of.LeaveOneOut(), **QUIET)
    with pytest.raises(of.OutfoldError, match="calibration"):
        alone.plot("roc")


def test_a_true_model_is_on_the_calibration_diagonal():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=20_000)
    result = of.evaluate(GaussianNB(), rng.normal(2 * y)[:, None], y, cv=2, **QUIET)
    said, seen, shares = probabilities.calibration_points(result.table)
    assert len(said) == 10 and shares.sum() == pytest.approx(1)
    np.testing.assert_allclose(seen, said, atol=0.04)


def test_the_confusion_matrix_is_weighted_like_scikit_learns():
    result = specimen("multiclass")
    said = result.predictions.prediction
    expected = confusion_matrix(THREE, said, sample_weight=1 + GROUPS, normalize="true")
    np.testing.assert_allclose(result.plot("confusion", ax=axes()).images[0].get_array(), expected)


def test_predictions_horizons_and_learning_curves_show_the_tables():
    result = specimen("regression")
    dots = result.plot(ax=axes()).collections[0].get_offsets()
    assert set(map(tuple, dots)) == set(zip(Y, result.predictions.prediction, strict=True))
    forecast = specimen("forecast")
    (line,) = forecast.plot("horizon", ax=axes()).lines
    np.testing.assert_allclose(line.get_ydata(), forecast.by_horizon()["cubed_error"])
    curve = specimen("learning-curve")
    lines = drawn(curve.plot(ax=axes()))
    np.testing.assert_allclose(lines["validation"].T, [curve.sizes, curve.validation])
    np.testing.assert_allclose(lines["training"][:, 1], curve.train)


@pytest.mark.parametrize("plan", [of.KFold(4), of.RollingOrigin(20, 5, gap=2), of.Bootstrap(3)])
def test_the_split_diagram_marks_the_tested_rows(plan):
    ax = plan.plot(X, ax=axes())
    for strip, (_, test) in zip(ax.images, plan.split(X), strict=True):
        marked = [to_hex(colour).upper() == VERMILION for colour in strip.get_array()[0]]
        assert np.flatnonzero(marked).tolist() == sorted(test)


def test_labels_stay_text():
    names = ["_hidden", "$a^^$", "<i>&", "bell\a"]
    labels = np.array(names, object)[np.arange(len(Y)) % 4]
    result = of.compare(dict.fromkeys(names, GaussianNB()), X, labels, cv=2, **QUIET)
    for kind in ("models", "roc", "confusion"):
        svg = svg_of(result.plot(kind, ax=axes()))
        for shown in ("_hidden", "$a^^$", "&lt;i&gt;&amp;", r"bell\x07"):
            assert f">{shown}</text>" in svg


def test_large_results_make_small_pictures():
    many_rows, target = draw(200_000)
    result = of.evaluate(Ridge(), many_rows, target, cv=2, **QUIET)
    assert len(svg_of(result.plot(ax=axes()))) < 100_000
    assert len(svg_of(of.LeaveOneOut().plot(many_rows, ax=axes()))) < 100_000
    labels = np.argsort(np.argsort(target[:2000])) // 20
    result = of.evaluate(GaussianNB(), many_rows[:2000], labels, cv=2, **QUIET)
    for kind in ("roc", "calibration", "confusion"):
        assert len(svg_of(result.plot(kind, ax=axes()))) < 100_000
