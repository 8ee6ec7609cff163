"""The page, and whether its methods paragraph tells what ran."""

import re
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import Ridge
from specimens import ALPHAS, MAKERS, QUIET, X, Y, specimen

import outfold as of
from outfold.core.result import Result
from outfold.report.methods import methods_of
from outfold.report.page import render_page
from outfold.report.sources import SOURCES


def test_there_is_a_specimen_of_every_kind_of_result():
    assert {type(specimen(name)) for name in MAKERS} == set(Result.__subclasses__())


@pytest.mark.parametrize("name", MAKERS)
def test_every_result_has_a_page_with_plots_and_methods(name):
    page = render_page(specimen(name))
    sections = re.findall(r'<section id="(\w+)"', page)
    assert sections == ["verdict", "numbers", "plots", "findings", "methods"]
    sources = re.findall(r'(?:src|href)="(.{5})', page)
    assert sources and set(sources) == {"data:"}
    assert "<script" not in page and "url(" not in page
    assert f"scikit-learn {sklearn.__version__}" in page


@pytest.mark.parametrize("name", MAKERS)
def test_references_are_the_sources_cited(name):
    methods = methods_of(specimen(name))
    cited = [source for source in SOURCES.values() if source.citation in methods.paragraph]
    assert methods.references == [str(source) for source in sorted(cited)]


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("regression", ["48 rows by 4-fold", "root mean squared", "Nadeau"], ["tuned", "group"]),
        ("nested", ["12 groups", "5 candidates for alpha", "other 4 outer", "Liang"], ["Wilson"]),
        ("binary", ["2 classes", "stratified", "LeDell", "Wilson"], ["weights"]),
        ("multiclass", ["3 classes", "Sample weights"], ["LeDell"]),
        ("forecast", ["48 distinct times", "Tashman", "Lazarus"], ["Nadeau", "Stone, 1974"]),
        ("scorers", ["a holdout of 24 rows", "jackknife"], ["Nadeau"]),
        ("selection", ["Breiman", "Tsamardinos"], ["Varma", "Kuhn"]),
        ("comparison", ["logistic, ridge and a baseline", "Holm", "Hansen"], ["Varma"]),
        ("bootstrap", ["10 bootstrap resamples", "Efron and Tibshirani"], ["interval"]),
        ("smoother", ["all 48 rows", "Golub", "Schwarz"], ["interval"]),
        ("criterion", ["5 candidates", "Hurvich"], ["Akaike", "leave-one-out"]),
        ("permutation", ["19 times", "Ojala"], ["interval"]),
        ("simulation", ["each of 4 simulations", "seed 0"], ["Holm"]),
    ],
)
def test_the_methods_tell_what_ran(name, said, unsaid):
    paragraph = methods_of(specimen(name)).paragraph
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []


def test_the_methods_give_the_seed_and_the_inner_design():
    tuned = of.Tuned(Ridge(), ALPHAS, cv=3, metric="mae")
    result = of.evaluate(tuned, X, Y, cv=of.KFold(2), seed=41, engine="refit", **QUIET)
    paragraph = methods_of(result).paragraph
    assert "inner 3-fold cross-validation, taking the candidate with the best mean abs" in paragraph
    assert "seed 41" in paragraph and "shortcut" not in paragraph


def test_the_stated_factor_gives_the_interval():
    result = specimen("regression").rescore("mae")
    factor = float(re.search(r"multiplied by ([\d.]+)", methods_of(result).paragraph)[1])
    se = np.sqrt(factor * result.predictions.loss.var() / len(Y))
    assert result.interval().se == pytest.approx(se, rel=0.005)


def test_a_serious_finding_comes_before_the_verdict_and_once():
    leak = of.Finding("target-leak", "One column gives the target away.", serious=True)
    page = render_page(replace(specimen("bootstrap"), findings=(leak, leak)))
    assert page.count(leak.message) == 1
    assert page.index(leak.message) < page.index('id="verdict"')


def test_a_comparison_shows_its_other_metrics():
    result = of.compare({"ridge": Ridge()}, X, Y, cv=2, metric=["mse", "mae"], **QUIET)
    mae = result.evaluations["ridge"].estimates["mae"]
    assert re.search(rf">mae</th>.*?>ridge<.*?>{mae:#.4g}</td></tr>", render_page(result), re.S)


def test_the_same_result_gives_the_same_page():
    assert render_page(specimen("selection")) == render_page(specimen("selection"))


def test_the_notebook_summary_keeps_names_as_text():
    html = replace(specimen("regression"), name="<b>{{ 1 }}\x1b")._repr_html_()
    assert "&lt;b&gt;{{ 1 }}\\x1b" in html and "<table>" in html
