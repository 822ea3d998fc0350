"""Information gain and mutual information: how much one column tells about a target.

The idea
--------
Both scores are read off a column in sorted order. `sorted_blocks` hands each thread a block of
columns that fits its cache, and a kernel turns one column at a time into *entries*: (value, label,
weight) by rising value. Weights let one form serve every caller. A row outside a training fold
weighs 0, so `compare` sorts a table only once, and one entry stands for all of a class's zeros in a
sparse column. A column is scored by one thread, so no result depends on the number of threads.

`info_gain` is reached through `functions`, `scores` and `kernels/mdl`, and `mutual_info_classif`
through `estimators/mutual_info`, `mutual_information` and the kernels of that name.

Three routes to sorted order
----------------------------
- Small whole numbers, such as counts and genotypes, are tallied by value and class.
- Other columns of up to 256 rows become integer keys, which NumPy sorts by a sorting network.
  On Zen 5 it gets columns of up to 1,024 rows.
- Longer ones take our own radix sort. NumPy would use quicksort, whose speed depends on the CPU.

Keys hold only a value's leading bits, but `unpack` compares the values themselves and moves the few
that are out of place, so the order is exact.

On whole calls on Zen 5, against the radix sort, the tally is worth 1.6x to 5x and the network 1.7x
to 2x. On 27,000 rows the radix sort is worth 1.1x against NumPy's with AVX-512, and 1.5x with AVX2.
Copying columns by a kernel is worth 1.3x on counts, and so is `noise` on mutual information.

Two routes to the best cut
--------------------------
Fayyad and Irani's rule cuts a segment where the class entropy is least, and then treats both sides
alike. A scan finds that place with a running sum. If the cuts only ever peel a little off one end,
scanning takes quadratic time, so after a dozen scans' worth of work `kernels/cut_tree` takes over.
It bounds the entropy within ranges of entries, and scans only those that could hold the best cut.

Neither the running sum nor the bounds decide anything. Every cut within their rounding error of the
best is computed again by WEKA's own sums, in WEKA's order, so even ties fall as they do there.

Mutual information
------------------
scikit-learn builds several trees for each column, to find each sample's distance to its k-th
neighbour and to count the samples within it. In a sorted column the neighbours lie side by side,
and the count is a binary search. Only two continuous variables need a tree, in the plane. We scale
and jitter the values with the same roundings and the same random numbers, so the counts are the
same integers. For two discrete variables, the estimate is the gain of a categorical column.
"""
