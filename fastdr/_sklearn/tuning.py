"""What scikit-learn's stages cost on two cores, for deciding which calls are too small to gain.

These are rough: each was read off a few timings of scikit-learn 1.9 on two cores of Zen 5, and is
good to a factor of about three. They are read before Numba is loaded, so nothing is imported here.
"""

# Calls that are quicker than this stay in scikit-learn. It is a judgement: such a call spends much
# of its time on checks, and the first call that does go to fastdr pays for loading Numba.
WORTHWHILE_SECONDS = 0.01

# Checking and centring one value, and one column of a DataFrame.
SKLEARN_VALUE_SECONDS = 2e-9
SKLEARN_FRAME_COLUMN_SECONDS = 3e-6
# One multiplication and addition, in a matrix product and in a singular value decomposition.
SKLEARN_PRODUCT_SECONDS = 2e-11
SKLEARN_SVD_SECONDS = 5e-10
# One value for one component of PLS.
SKLEARN_DEFLATION_SECONDS = 4e-9
# Drawing one row of a sparse random matrix, and one multiplication by an entry of it.
SKLEARN_RANDOM_ROW_SECONDS = 1e-4
SKLEARN_SPARSE_PRODUCT_SECONDS = 1e-9
# Considering one pair of rows, apart from its product: in a search, and in imputation.
SKLEARN_PAIR_SECONDS = 2e-9
SKLEARN_IMPUTED_PAIR_SECONDS = 5e-8
# Mutual information: one feature, and one value of it.
SKLEARN_INFORMATION_FEATURE_SECONDS = 1.4e-3
SKLEARN_INFORMATION_VALUE_SECONDS = 2e-6
