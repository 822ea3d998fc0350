"""Reading labelled tables.

Tools differ less in their formats than in what they put around the numbers, so a file is read by
a few general rules, in four steps. Whatever a step leaves out is recorded for the description, and
what has two readings is an error that names the option which settles it.

1. Cells. `formats.py` opens any format as a `Grid` (`grid.py`): one block of floats, and the
   spelling of the cells that are text. For delimited text, `layout.py` finds the separator and the
   decimal mark in the first lines, and `header.py` the header. `delimited.py` has Arrow split and
   convert the rest, correctly rounded. Workbooks, GCT, GEO and ARFF go the same way.
2. Margins. `margins.py` removes blank rows, comments, totals and rows of units.
3. Orientation. `samples.py` finds where the samples are: from the format, the user, the names in a
   sample sheet (`sheets.py`), or a row that holds the label. `turning.py` puts samples that are in
   columns into rows, so that all later steps have one case to deal with.
4. Roles. `table.py` picks out the label and the groups (`labels.py`). The remaining columns are
   identifiers, categories or numbers (`columns.py`), by the rule in `_input` that frames and arrays
   follow too.

The field's vocabulary is data, not branches: headings and tallies are listed in `names.py`, and
the spellings of a missing value in `_input/categories.py`.
"""
