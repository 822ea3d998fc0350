"""scikit-learn's tests that do not apply to fastdr, each with its reason.

A test may be here only if it reaches into private state or meets one of the two intended
differences: PCA is exact by default, and equal distances are ordered by row index.
A key is a test's name, or that of one case such as "test_name[auto]".
"""

EXCLUDED = {
    "test_pca_svd_solver_auto[1000-500-10-randomized]": "exact: expects the approximation",
    "test_k_and_radius_neighbors_duplicates": "ties: expects row 1 before its equal, row 0",
}
EXCLUDED_FOR_DROP_INS = {
    "test_auto_algorithm": "private state: reads _fit_method",
}
