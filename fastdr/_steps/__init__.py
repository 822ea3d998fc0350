"""The arithmetic of a pipeline's steps, on plain arrays and without scikit-learn.

`fastdr.stages` wraps these functions as estimators, the comparison calls them fold by fold, and a
saved model calls them to predict. All three therefore follow one set of rules.

- `order` puts the training rows in an order that depends on their contents alone.
- `counts` corrects sequencing counts for depth.
- `encoding` takes logarithms, fills in missing values and binarises categories.
- `scaling` standardises columns, or maps them onto their range.
- `neighbors` finds neighbours and counts their votes. Distances that differ only by rounding are
  equal, and the earlier training row wins, so two ways of computing the same features give the
  same neighbours.
"""
