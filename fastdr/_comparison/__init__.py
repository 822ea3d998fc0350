"""The cross-validated comparison of reductions before kNN.

A configuration is a method, a size and a number of neighbours. The comparison finds the out-of-fold
predictions of every configuration, and everything else is read from those.

From input to folds
    `samples` leaves out identifiers and the label, groups the rows that belong together (`copies`
    finds replicates), and numbers the groups in an order that follows their contents. Everything
    random is drawn over those numbers, so a shuffled file gives the same result. `folds` deals
    them out, and on a tall table picks a sample of each class to test. `genes` recognises
    counts, and `study` holds the whole plan.

The search
    `features` prepares a fold with the functions in `_steps`, and reduces it with the algorithms
    that the estimators use. One fit serves every size, because the first columns of a large fit are
    the small fit, and one list of neighbours serves every k. `search` stores the predictions.
    These equal those of the pipeline in `pipelines`, although the features differ by rounding: both
    learn the training rows in one order, and both take nearly equal distances for a tie.

The verdict
    `scoring` scores the predictions, `estimate` corrects the best score for having been picked, and
    `result` and `wording` present them.

The permutation test
    `permutations` scores true and shuffled labels alike, on folds that ignore the labels. Whatever
    needs no labels is then done once for a batch. `batched_gain` and `batched_pls` fit many
    labellings together; the tests hold them to the ordinary search. `execution` runs repeats and
    batches on our threads, or on the user's cluster.

The winner
    `refit` and `model` turn it into plain arrays, which `model_file` stores, `scale_check` guards
    and `explanation` traces back to the features. `leaders`, `performance` and `yardstick` describe
    it for the report.
"""
