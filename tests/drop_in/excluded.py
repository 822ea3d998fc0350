"""scikit-learn's tests that do not apply to the drop-ins, each with its reason.

A test may be here only if it reaches into private state or meets one of the two intended
differences: PCA is exact by default, and equal distances are ordered by row index.
A key is a test's name, or that of one case such as "test_name[auto]".
"""

EXCLUDED = {
    "test_pca_svd_solver_auto": "private state: reads _fit_svd_solver",
    "test_auto_algorithm": "private state: reads _fit_method",
    "test_k_and_radius_neighbors_duplicates": "ties: expects row 1 before its equal, row 0",
}
