"""What scikit-learn's stages cost on two cores, for deciding which calls are too small to gain.

These are rough guesses, made from a few timings of scikit-learn 1.9 on two cores of Zen 5. They are
read before Numba is loaded, so nothing is imported here.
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
# One value in scikit-learn's randomized PCA. Beside it, the most that our exact PCA needs: for each
# term of the Gram matrix's products, and for the cube of its side.
SKLEARN_RANDOMIZED_VALUE_SECONDS = 4e-8
EXACT_PCA_GRAM_SECONDS = 5e-12
EXACT_PCA_CUBE_SECONDS = 2e-11
# One value for one component of PLS.
SKLEARN_DEFLATION_SECONDS = 4e-9
# Drawing one row of a sparse random matrix, and one multiplication by an entry of it.
SKLEARN_RANDOM_ROW_SECONDS = 1e-4
SKLEARN_SPARSE_PRODUCT_SECONDS = 1e-9
# Considering one pair of rows in a search, apart from their product.
SKLEARN_PAIR_SECONDS = 1e-9
# One column of a pair in a search without a matrix product: in a tree, or by another metric.
SKLEARN_DIFFERENCE_SECONDS = 5e-10
# Considering one pair of rows in imputation, and each of its columns.
SKLEARN_IMPUTED_PAIR_SECONDS = 2.5e-8
SKLEARN_IMPUTED_VALUE_SECONDS = 1e-9
# Its loop over the columns takes twice this for each one that has a gap.
SKLEARN_IMPUTED_COLUMN_SECONDS = 5e-5
# Mutual information: one feature, and one value of it.
SKLEARN_INFORMATION_FEATURE_SECONDS = 1e-3
SKLEARN_INFORMATION_VALUE_SECONDS = 2e-6
