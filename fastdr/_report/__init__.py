"""Showing and saving a comparison, and a model's predictions.

Everything is computed once, as plain values, and then shown in several ways:

- `summary.Report` gathers what a paper needs of a comparison: the held-out figures (`held_out`),
  the confounders (`annotations`) and the prose (`paragraph`). The JSON is its `full_summary`.
- `predictions` asks a model about a file's samples, and `validation` scores it on their labels. The
  checks on new samples are the model's own, so Python and both commands share them.
- `page` fills the HTML template, and `save` makes the files. The terminal's text is in `_cli`.
- `folder` puts files in place, all or none, and only over what is still as fastdr wrote it.

Users' names stay text everywhere: the template escapes them, and `plain` disarms them for CSV.
"""
