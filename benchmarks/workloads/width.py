"""Shapes that nobody tuned for, timed up to the printed result, beside plain scikit-learn.

The peer computes the estimate only; Outfold also checks the input and adds interval and findings.
"""

import subprocess
import sys
from functools import partial

import numpy as np
from sklearn import model_selection as theirs
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import outfold as of
from benchmarks.harness import Contest, Peer, Workload
from benchmarks.shapes import encoded_ridge, labels, mixed_table, numbers, tf_idf, word_counts
from outfold import sklearn as drop_ins

FOLDS = theirs.KFold(5, shuffle=True, random_state=0)


def scoring(y):
    return ("accuracy", 1) if y.dtype.kind == "i" else ("neg_mean_squared_error", -1)


def printed(result):
    str(result)
    return result


def jobs(n_jobs):
    """With all cores, Outfold runs with its default and decides for itself."""
    return None if n_jobs < 0 else n_jobs


def either(name, run, n_jobs, rtol=1e-2):
    """With all cores, the peer is timed with workers and without, since either may be quicker."""
    return [
        Peer(name + f", n_jobs={own}" * (n_jobs != 1), partial(run, own), rtol=rtol)
        for own in dict.fromkeys([1, n_jobs])
    ]


def plain(model, make, cv=FOLDS, groups=None):
    def prepare(n_jobs):
        (X, y), declared = make(), groups and np.arange(groups * 3) % groups
        name, sign = scoring(y)

        def ours():
            options = {"cv": cv.n_splits if groups else cv, "groups": declared, "metric": name}
            return printed(of.evaluate(model, X, y, n_jobs=jobs(n_jobs), **options)).estimate

        def peer(n_jobs):
            options = {"cv": cv, "groups": declared, "scoring": name, "n_jobs": n_jobs}
            return sign * theirs.cross_val_score(model, X, y, **options).mean()

        return Contest(ours, either("cross_val_score", peer, n_jobs, 5e-3))

    return prepare


def grid_scores(module, model, grid, X, y, cv, n_jobs):
    name, sign = scoring(y)
    peer = module.GridSearchCV(model, grid, cv=cv, scoring=name, refit=False, n_jobs=n_jobs)
    return sign * peer.fit(X, y).cv_results_["mean_test_score"]


def search(model, grid, make, cv=FOLDS):
    def prepare(n_jobs):
        X, y = make()
        options = {"cv": cv, "metric": scoring(y)[0], "n_jobs": jobs(n_jobs)}
        peers = either("GridSearchCV", partial(grid_scores, theirs, model, grid, X, y, cv), n_jobs)
        return Contest(lambda: printed(of.select(model, grid, X, y, **options)).estimates, peers)

    return prepare


def nested(model, grid, make):
    def prepare(n_jobs):
        (X, y), outer = make(), theirs.KFold(5)
        name, sign = scoring(y)

        def ours():
            options = {"cv": outer, "metric": name, "n_jobs": jobs(n_jobs)}
            return printed(of.evaluate(of.Tuned(model, grid), X, y, **options)).estimate

        def peer(n_jobs):
            inner = theirs.GridSearchCV(model, grid, cv=theirs.KFold(4), scoring=name)
            return sign * theirs.cross_val_score(inner, X, y, cv=outer, n_jobs=n_jobs).mean()

        return Contest(ours, either("nested GridSearchCV", peer, n_jobs))

    return prepare


def curve_scores(module, model, X, y, n_jobs):
    name, sign = scoring(y)
    options = {"train_sizes": SIZES, "cv": FOLDS, "scoring": name, "n_jobs": n_jobs}
    return sign * module.learning_curve(model, X, y, **options)[2].mean(axis=1)


def curve(model, make):
    def prepare(n_jobs):
        X, y = make()
        options = {"sizes": SIZES, "cv": FOLDS, "metric": scoring(y)[0], "n_jobs": jobs(n_jobs)}
        # The subsets are drawn in another way.
        peers = either("learning_curve", partial(curve_scores, theirs, model, X, y), n_jobs, 3e-2)
        return Contest(lambda: printed(of.learning_curve(model, X, y, **options)).validation, peers)

    return prepare


def bootstrap(model, make, resamples=50):
    def prepare(n_jobs):
        X, y = make()

        def ours():
            options = {"resamples": resamples, "metric": "accuracy", "n_jobs": jobs(n_jobs)}
            return printed(of.bootstrap_error(model, X, y, **options)).out_of_bag

        def loop():
            scores = []
            for drawn in np.random.default_rng(0).integers(len(y), size=(resamples, len(y))):
                right = clone(model).fit(X[drawn], y[drawn]).predict(X) == y
                scores.append(np.delete(right, drawn).mean())
            return np.mean(scores)

        return Contest(ours, [Peer("a loop of fits", loop, rtol=1e-2)])

    return prepare


def dropped_in(call, make):
    """``call(module, X, y, n_jobs)`` is the same code for both sides."""

    def prepare(n_jobs):
        X, y = make()
        peer = Peer("scikit-learn", partial(call, theirs, X, y, n_jobs), rtol=1e-2)
        return Contest(partial(call, drop_ins, X, y, n_jobs), [peer])

    return prepare


def dropped_in_search(model, grid, make):
    return dropped_in(lambda m, X, y, n: grid_scores(m, model, grid, X, y, FOLDS, n), make)


def dropped_in_function(name, model, make):
    return dropped_in(lambda m, X, y, n: getattr(m, name)(model, X, y, n_jobs=n), make)


def first_call(n_jobs):
    start = (
        "from sklearn.datasets import load_diabetes; from sklearn.linear_model import Ridge; "
        "from sklearn.model_selection import KFold, GridSearchCV; "
        "X, y = load_diabetes(return_X_y=True); "
        "grid = {'alpha': [2**k / 1000 for k in range(20)]}; "
    )

    def best_alpha(code):
        command = [sys.executable, "-c", start + code + "print(best['alpha'])"]
        return lambda: float(subprocess.check_output(command))

    ours = (
        "import outfold; s = outfold.select(Ridge(), grid, X, y, cv=KFold(10)); "
        "str(s); best = s.best_params; "
    )
    peer = (
        "s = GridSearchCV(Ridge(), grid, cv=KFold(10), scoring='neg_mean_squared_error'); "
        "best = s.fit(X, y).best_params_; "
    )
    return Contest(best_alpha(ours), [Peer("GridSearchCV", best_alpha(peer))])


def scaled(model, grid):
    pipeline = make_pipeline(StandardScaler(), model)
    return pipeline, {f"{pipeline.steps[-1][0]}__{name}": values for name, values in grid.items()}


SIZES = [0.1, 0.3, 0.6, 1.0]
ALPHAS, L1 = {"alpha": np.logspace(-2, 3, 10)}, {"alpha": np.logspace(-1, 0, 10)}
CS, KS = {"C": np.logspace(-2, 1, 6)}, {"n_neighbors": range(1, 20, 2)}
TABLE_ALPHAS = {"ridge__alpha": ALPHAS["alpha"]}
LOO, ROLLING = theirs.LeaveOneOut(), theirs.TimeSeriesSplit(20)
REPEATED = theirs.RepeatedKFold(n_splits=5, n_repeats=5, random_state=0)
HOLDOUT = theirs.ShuffleSplit(1, test_size=0.2, random_state=0)
LOGISTIC, NEIGHBORS, RIDGE = LogisticRegression(), KNeighborsClassifier(), Ridge()
PATIENT = LogisticRegression(max_iter=1000)
TREE, RBF = DecisionTreeClassifier(max_depth=6, random_state=0), KernelRidge(kernel="rbf")
TINY, MILLION = partial(numbers, 100, 5), partial(numbers, 10**6, 10)
WIDE, CLASSES = partial(numbers, 200, 50_000), partial(labels, 5000, 20, 100)
TINY_LABELS, LABELS = partial(labels, 100, 5), partial(labels, 5000, 20)
MILLION_LABELS = partial(labels, 10**6, 10)

# fmt: off
_CASES = {
    "tiny": ("ridge, 100 x 5", plain(RIDGE, TINY)),
    "tiny-search": ("10 ridge penalties, 100 x 5", search(RIDGE, ALPHAS, TINY)),
    "tiny-logistic": ("logistic, 100 x 5", plain(LOGISTIC, TINY_LABELS)),
    "tiny-lasso": ("lasso, 100 x 5", plain(Lasso(0.1), TINY)),
    "tiny-knn": ("k-NN, 100 x 5", plain(NEIGHBORS, TINY_LABELS)),
    "million": ("ridge, 1,000,000 x 10", plain(RIDGE, MILLION)),
    "million-search": ("10 ridge penalties, 1,000,000 x 10", search(RIDGE, ALPHAS, MILLION)),
    "million-lasso": ("10 lasso penalties, 1,000,000 x 10", search(Lasso(), L1, MILLION)),
    "million-logistic": ("6 values of C, 1,000,000 x 10", search(LOGISTIC, CS, MILLION_LABELS)),
    "million-bayes": ("naive Bayes, 1,000,000 x 10", plain(GaussianNB(), MILLION_LABELS)),
    "columns": ("10 ridge penalties, 200 x 50,000", search(RIDGE, ALPHAS, WIDE)),
    "columns-net": ("10 elastic nets, 200 x 50,000", search(ElasticNet(), L1, WIDE)),
    "columns-logistic": ("6 values of C, 200 x 50,000",
        search(LOGISTIC, CS, partial(labels, 200, 50_000))),
    "float32": ("10 ridge penalties, float32, 50,000 x 100",
        search(RIDGE, ALPHAS, partial(numbers, 50_000, 100, np.float32))),
    "fortran": ("ridge, Fortran order, 50,000 x 100",
        plain(RIDGE, partial(numbers, 50_000, 100, order="F"))),
    "sparse": ("6 values of C, TF-IDF 10,000 x 30,000", search(PATIENT, CS, tf_idf)),
    "sparse-unconverged": ("the same at the default max_iter, which a third of the fits reach",
        search(LOGISTIC, CS, tf_idf)),
    "sparse-ridge": ("10 ridge classifiers, TF-IDF 10,000 x 30,000",
        search(RidgeClassifier(), {"alpha": np.logspace(-1, 2, 10)}, tf_idf)),
    "sparse-bayes": ("naive Bayes, sparse 10,000 x 30,000", plain(MultinomialNB(), word_counts)),
    "sparse-bayes-search": ("10 smoothings of naive Bayes, sparse 10,000 x 30,000",
        search(MultinomialNB(), ALPHAS, word_counts)),
    "table": ("10 ridge penalties, 20,000 rows with a text column",
        search(encoded_ridge(), TABLE_ALPHAS, mixed_table)),
    "table-sparse": ("the same with sparse indicators",
        search(encoded_ridge(0.3), TABLE_ALPHAS, mixed_table)),
    "table-single": ("ridge, 20,000 rows with a text column", plain(encoded_ridge(), mixed_table)),
    "classes": ("6 values of C, 100 classes, 5,000 x 20", search(LOGISTIC, CS, CLASSES)),
    "classes-knn": ("10 values of k, 100 classes, 5,000 x 20", search(NEIGHBORS, KS, CLASSES)),
    "classes-ridge": ("10 ridge classifiers, 100 classes, 5,000 x 20",
        search(RidgeClassifier(), ALPHAS, CLASSES)),
    "groups": ("ridge, 100,000 groups",
        plain(RIDGE, partial(numbers, 300_000, 10), theirs.GroupKFold(5), 100_000)),
    "svm": ("an SVM, 2,000 x 20", plain(SVC(), partial(labels, 2000, 20))),
    "svm-search": ("6 values of C, scaler + SVM, 2,000 x 20",
        search(*scaled(SVC(), CS), partial(labels, 2000, 20))),
    "svm-columns": ("an SVM, 300 x 5,000", plain(SVC(), partial(labels, 300, 5000))),
    "forest": ("a forest of 30, 3,000 x 20",
        plain(RandomForestClassifier(30, random_state=0), partial(labels, 3000, 20))),
    "boosting": ("boosting, 10,000 x 20",
        plain(HistGradientBoostingRegressor(), partial(numbers, 10_000, 20))),
    "scaled-kernel": ("scaler + 10 kernel ridge penalties, 1,500 x 10",
        search(*scaled(RBF, ALPHAS), partial(numbers, 1500, 10))),
    "loo-knn": ("k-NN by leave-one-out, 1,000 x 5",
        plain(NEIGHBORS, partial(labels, 1000, 5), LOO)),
    "loo-bayes": ("naive Bayes by leave-one-out, 1,000 x 5",
        plain(GaussianNB(), partial(labels, 1000, 5), LOO)),
    "loo-logistic": ("logistic by leave-one-out, 500 x 10",
        plain(LOGISTIC, partial(labels, 500, 10), LOO)),
    "loo-lasso": ("lasso by leave-one-out, 500 x 10",
        plain(Lasso(0.1), partial(numbers, 500, 10), LOO)),
    "repeated-logistic": ("logistic, 5 x 5-fold, 5,000 x 20", plain(LOGISTIC, LABELS, REPEATED)),
    "holdout": ("10 ridge penalties, one holdout, 50,000 x 50",
        search(RIDGE, ALPHAS, partial(numbers, 50_000, 50), HOLDOUT)),
    "rolling-lasso": ("10 lasso penalties, 20 origins, 10,000 x 30",
        search(Lasso(), L1, partial(numbers, 10_000, 30), ROLLING)),
    "rolling-logistic": ("6 values of C, 20 origins, 5,000 x 20",
        search(LOGISTIC, CS, LABELS, ROLLING)),
    "nested-tree": ("nested 5 x 4, 4 depths of a tree, 5,000 x 20",
        nested(TREE, {"max_depth": [2, 3, 4, 6]}, LABELS)),
    "nested-forest": ("nested 5 x 4, 3 forest sizes, 500 x 10",
        nested(RandomForestClassifier(random_state=0), {"n_estimators": [10, 20, 40]},
               partial(labels, 500, 10))),
    "curve": ("learning curve of ridge, 100,000 x 30", curve(RIDGE, partial(numbers, 100_000, 30))),
    "curve-logistic": ("learning curve of logistic, 5,000 x 20", curve(LOGISTIC, LABELS)),
    "bootstrap-logistic": ("50 resamples of logistic, 5,000 x 20", bootstrap(LOGISTIC, LABELS)),
    "bootstrap-tree": ("50 resamples of a tree, 5,000 x 20", bootstrap(TREE, LABELS)),
    "first-call": ("a new process that searches 20 ridge penalties on 442 x 10", first_call),
    "dropin-million": ("drop-in cross_val_score, ridge, 1,000,000 x 10",
        dropped_in_function("cross_val_score", RIDGE, MILLION)),
    "dropin-predict": ("drop-in cross_val_predict, ridge, 1,000,000 x 10",
        dropped_in_function("cross_val_predict", RIDGE, MILLION)),
    "dropin-columns": ("drop-in search, ridge, 200 x 50,000",
        dropped_in_search(RIDGE, ALPHAS, WIDE)),
    "dropin-sparse": ("drop-in search, logistic, TF-IDF 10,000 x 30,000",
        dropped_in_search(PATIENT, CS, tf_idf)),
    "dropin-table": ("drop-in search, ridge, 20,000 rows with a text column",
        dropped_in_search(encoded_ridge(), TABLE_ALPHAS, mixed_table)),
    "dropin-classes": ("drop-in search, k-NN, 100 classes",
        dropped_in_search(NEIGHBORS, KS, CLASSES)),
    "dropin-curve": ("drop-in learning_curve, ridge, 100,000 x 30",
        dropped_in(lambda m, X, y, n: curve_scores(m, RIDGE, X, y, n),
                   partial(numbers, 100_000, 30))),
}
# fmt: on
WORKLOADS = [Workload(f"width-{name}", *case) for name, case in _CASES.items()]
