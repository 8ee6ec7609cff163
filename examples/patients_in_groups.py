"""Visits of one patient resemble each other, so a model can score well by recognising patients."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import outfold as of

rng = np.random.default_rng(0)
patient = np.repeat(np.arange(80), 5)
traits = rng.normal(size=(80, 6))
ill = traits[:, 0] + rng.normal(size=80) > 0
visits = pd.DataFrame(traits[patient] + rng.normal(scale=0.2, size=(400, 6))).add_prefix("marker")
visits = visits.assign(patient=patient, ill=ill[patient])

print(
    "Without groups:",
    of.evaluate(KNeighborsClassifier(), visits.drop(columns="patient"), "ill").interval(),
)
for finding in of.audit(None, visits, "ill"):
    print(finding)

models = {
    "neighbours": of.Tuned(KNeighborsClassifier(), {"n_neighbors": [1, 5, 25, 75, 150]}),
    "logistic": LogisticRegression(),
}
print(of.compare(models, visits, "ill", groups="patient"))
