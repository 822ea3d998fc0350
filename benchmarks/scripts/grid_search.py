"""Tune PCA and kNN by grid search, in two worker processes."""

from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.metrics import classification_report
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

X, y = make_classification(75_000, 80, n_informative=20, n_classes=5, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

pipeline = Pipeline([("pca", PCA()), ("knn", KNeighborsClassifier())])
grid = {"pca__n_components": [12, 24, 48], "knn__n_neighbors": [5, 15]}
search = GridSearchCV(pipeline, grid, cv=5, n_jobs=2).fit(X_train, y_train)

print(search.best_params_, search.cv_results_["mean_test_score"].round(4))
print(classification_report(y_test, search.predict(X_test), digits=3))
