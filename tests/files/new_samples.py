from fastdr._files import new_samples
from fastdr._input.columns import find_levels


def read_new(path, like):
    """The new samples' values, for a model of the table `like`."""
    return new_samples.read_new(path, like.X.columns, find_levels(like.X), left_out=like.left_out).X
