"""Train and score a forest on a real table, with its text and its gaps as they come.

The penguins were measured by Kristen Gorman, Tony Williams and William Fraser of the Palmer Station
Long Term Ecological Research programme, and released under CC0.
"""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from quickwood import RandomForestClassifier

table = pd.read_csv(Path(__file__).with_name("penguins.csv"))
species = table.pop("species")
X, X_test, y, y_test = train_test_split(table, species, random_state=0)

model = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)

print(f"Learned {', '.join(model.classes_)} from {len(X)} penguins.")
print(f"Accuracy out of bag: {model.oob_score_:.1%}")
print(f"Accuracy on {len(X_test)} held-out penguins: {model.score(X_test, y_test):.1%}")
print("What it relies on:")
for share, name in sorted(zip(model.feature_importances_, X.columns, strict=True), reverse=True):
    print(f"  {name:18} {share:4.0%}")
