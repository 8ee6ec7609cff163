"""How often the audit cries leak on clean data. Run ``python -m benchmarks.clean_data``."""

from collections import Counter

import numpy as np
import pandas as pd

import outfold as of


def clean_table(seed):
    """Independent rows with a random mix of column kinds, and a noisy target."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([60, 150, 400, 1000]))
    latent = rng.normal(size=(n, rng.integers(2, 12))) + rng.random() * rng.normal(size=(n, 1))
    kinds = [
        lambda z: z,
        lambda z: np.exp(z).round(2),
        lambda z: (50 + 10 * z).round().astype(int),
        lambda z: rng.poisson(np.exp(z / 2)),
        lambda z: (z > 0.5).astype(int),
        lambda z: np.array(list("qwertyuiopas"))[np.digitize(z, np.linspace(-2, 2, 11))],
    ]
    allowed = [kinds, kinds[:1], kinds[3:]][seed % 3]
    X = pd.DataFrame({f"x{j}": rng.choice(allowed)(z) for j, z in enumerate(latent.T)})
    if seed % 5 == 0:
        X["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D")
    signal = latent @ rng.normal(size=latent.shape[1]) + rng.normal() * np.sin(2 * latent[:, 0])
    y = signal + rng.uniform(0.3, 2) * signal.std() * rng.normal(size=n)
    return X, y if seed % 2 else np.where(y > np.quantile(y, 0.7), "yes", "no")


def false_alarms(count):
    alarms = {seed: of.audit(None, *clean_table(seed)) for seed in range(count)}
    return {seed: findings for seed, findings in alarms.items() if findings}


if __name__ == "__main__":
    alarms = false_alarms(200)
    print(f"{len(alarms)} of 200 clean data sets got a finding")
    print(dict(Counter(finding.code for findings in alarms.values() for finding in findings)))
