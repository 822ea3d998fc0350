"""The public face of a study: `compare`, its `Comparison`, and `ReducedKNNCV`.

The work is done in `_comparison`, and shown by `plots` and `_report`. A result can plot and save
itself, so the names that users call sit here, above all three.
"""
