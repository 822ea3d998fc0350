"""Checking input, and the one rule for what a column is.

Files, frames and arrays are judged alike, by a column's heading and values and never by the
labels, so that the judgement cannot itself leak them.

- `identifiers.py`: a column that names or numbers the samples is an identifier, and is never a
  feature. One whose values repeat, as a patient's do, also groups its rows (`groups.py`).
  `serial_numbers.py` judges columns of whole numbers whose heading says nothing.
- `categories.py`: any other column is numbers if most of it is numbers, and categories otherwise.
- `label_copies.py` alone looks at the labels, and only to remove a column that repeats them.
- `columns.py` turns a frame into plain numbers. It is the only module here that imports pandas.
"""
