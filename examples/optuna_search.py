"""Tune a model with Optuna, scoring every trial with ``evaluate`` on the same folds.

The best trial's score is optimistic, because it was picked for being low. So a test set is sealed
first, and the winner is scored on it once.
"""

import optuna
from sklearn.datasets import load_diabetes
from sklearn.kernel_ridge import KernelRidge

import outfold as of

X, y = load_diabetes(return_X_y=True)


def make_model(alpha: float, gamma: float) -> KernelRidge:
    return KernelRidge(kernel="rbf", alpha=alpha, gamma=gamma)


def search(trials: int) -> tuple[optuna.Study, of.Estimate]:
    parts = of.split(X, y, test=0.2, validation=0)
    # A plan with a seed gives every trial the same folds, so that trials differ by model alone.
    folds = of.KFold(5, seed=0)

    def objective(trial: optuna.Trial) -> float:
        model = make_model(
            alpha=trial.suggest_float("alpha", 1e-3, 10, log=True),
            gamma=trial.suggest_float("gamma", 1e-2, 10, log=True),
        )
        return of.evaluate(model, parts.train.X, parts.train.y, cv=folds, metric="rmse").estimate

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=trials)
    winner = make_model(**study.best_params).fit(parts.train.X, parts.train.y)
    return study, parts.test.score(winner, metric="rmse")


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study, final = search(trials=30)
    print(f"Best parameters: {study.best_params}")
    print(f"RMSE of the best trial, optimistic: {study.best_value:.1f}")
    print(f"RMSE on the sealed test set: {final}")
