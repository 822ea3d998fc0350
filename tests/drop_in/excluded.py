"""scikit-learn's tests that do not apply to fastdr, each with its reason.

A test may be here only if it reaches into private state or meets one of the intended differences:
PCA is exact by default, equal distances are ordered by row index, and rounding is fastdr's own.
A key is a test's name, or that of one case such as "test_name[auto]".
"""

EXCLUDED = {
    "test_pca_svd_solver_auto[1000-500-10-randomized]": "exact: expects the approximation",
    "test_k_and_radius_neighbors_duplicates": "ties: expects row 1 before its equal, row 0",
    "test_tsne_with_different_distance_metrics[barnes_hut-cosine-cosine_distances]": (
        "rounding: expects the last bit of scikit-learn's float32 cosine distances"
    ),
}
EXCLUDED_FOR_DROP_INS = {
    "test_auto_algorithm": "private state: reads _fit_method",
}
