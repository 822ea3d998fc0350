"""Cross-validate a logistic regression, which fastdr does not speed up."""

from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

model = make_pipeline(StandardScaler(), LogisticRegression())
print(cross_val_score(model, *load_wine(return_X_y=True)).round(3))
