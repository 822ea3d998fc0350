"""Balance a rare outcome with imbalanced-learn's SMOTE and edited neighbours, then classify."""

from collections import Counter

from imblearn.combine import SMOTEENN
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

X, y = make_classification(100_000, 30, n_informative=12, weights=[0.92], random_state=0)
X = StandardScaler().fit_transform(X)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

X_balanced, y_balanced = SMOTEENN(random_state=0).fit_resample(X_train, y_train)
model = LogisticRegression().fit(X_balanced, y_balanced)

print(sorted(Counter(y_balanced.tolist()).items()))
print(f"balanced accuracy {balanced_accuracy_score(y_test, model.predict(X_test)):.3f}")
