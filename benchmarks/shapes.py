"""Data of many shapes, for the workloads that nobody tuned to."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def numbers(n, p, dtype=float, order="C"):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(size=(n, p)), dtype, order)
    return X, X[:, :5] @ rng.normal(size=5) + rng.normal(size=n)


def labels(n, p, classes=2):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    return rng.normal(size=(classes, p))[y] * 2 / np.sqrt(p) + rng.normal(size=(n, p)), y


def word_counts():
    rng = np.random.default_rng(0)
    y, rows = rng.integers(4, size=10_000), np.repeat(np.arange(10_000), 40)
    words = (rng.zipf(1.2, len(rows)) + (rng.random(len(rows)) < 0.1) * y[rows]) % 30_000
    return sparse.csr_matrix((np.full(len(rows), 0.1), (rows, words))), y


def tf_idf():
    counts, y = word_counts()
    return TfidfTransformer().fit_transform(counts), y


def mixed_table():
    X, y = numbers(20_000, 8)
    towns = np.random.default_rng(1).integers(30, size=20_000)
    table = pd.DataFrame(X).add_prefix("x").assign(town=[f"town {town}" for town in towns])
    return table, y + np.sin(towns)


def encoded_ridge(sparse_threshold=0):
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    return make_pipeline(encode.set_params(sparse_threshold=sparse_threshold), Ridge())
