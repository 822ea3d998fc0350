"""Whether new samples are measured on the scale of the training cases.

A second cohort always differs a little, and may hold a single class. So each sample is reduced to
two numbers, and a batch is refused only if one of them lies far, and surely, beyond what any mix of
the training classes gives:

- its level, the typical ratio of its values to the features' usual sizes, which halving or a
  logarithm changes;
- its remoteness, the typical distance of its values from the features' centres in standard
  deviations, which an offset or a reshaping of the values changes.

A few features in other units move neither number, so the features are also checked one by one.
That is also the only evidence in a single sample of a small clinical table.
"""

import warnings

import numpy as np

from fastdr._machine.memory import Array

# At most this many features are looked at, and this many training cases of each class.
MOST_FEATURES, _MOST_CASES = 200, 500
# How far a cohort's level and remoteness may be shifted, as logarithms. On 200 genes, Golub's
# second leukaemia cohort is shifted by about 0.15 in level, and halving shifts it by 0.69.
_TOLERANCES = np.log([1.4, 2.5])
# A single gene may be shifted by this much more. Over many genes such shifts average out.
_TOLERANCES_OF_ONE_FEATURE = np.array([0.6, 1.5])
# A shift is sure at this many standard errors. One sample needs more, since real tails are long.
_SURE_OF_MANY, _SURE_OF_ONE = 3.5, 7
# Half of a normal distribution lies this near its centre. Being nearer still says nothing.
_USUAL_DISTANCE = 0.67
# Fewer values than this say nothing of a sample's or a feature's scale.
_FEWEST_VALUES = 5
# The share of the features that may be far off in a whole batch, and in one sample.
_ODD_IN_A_BATCH, _ODD_IN_A_SAMPLE, _SHRUNK_IN_A_SAMPLE = 0.02, 0.25, 0.1
# One or two extreme values may be what an illness looks like.
_FEWEST_ODD = 3


def check_scale(
    known: Array, codes: Array, new: Array, numeric: Array, used: Array, names: Array
) -> Array:
    """Raise if the batch is on another scale. Returns a mask of the single samples that are.

    `numeric` and `used` mark columns. Those that the model does not use add evidence, but never
    overrule the others.
    """
    classes = [spaced(np.flatnonzero(codes == code), _MOST_CASES) for code in np.unique(codes)]
    known, codes = (values[np.concatenate(classes)] for values in (known, codes))
    varies = numeric & (np.fmax.reduce(known) > np.fmin.reduce(known)) & ~np.isnan(new).all(axis=0)
    own, every = (spaced(np.flatnonzero(mask), MOST_FEATURES) for mask in (used & varies, varies))
    if not len(own):
        return np.zeros(len(new), bool)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # Of rows and columns without values.
        level, remoteness = narrow = _measures(known[:, own], codes, new[:, own])
        wide = _measures(known[:, every], codes, new[:, every]) if any(varies > used) else narrow
        if shift := _agreed_shift(level, wide[0]):
            size = f"{np.exp(abs(shift)):,.1f} times {'larger' if shift > 0 else 'smaller'}"
            raise _refusal(f"their values are typically at least {size}")
        strays = _check_features(known[:, own], codes, new[:, own], names[own].tolist())
        judge, judged = (narrow, own) if len(own) >= _FEWEST_VALUES else (wide, every)
        strays |= _collapsed(known[:, judged], new[:, judged])
        strays |= judge[0].strays(both_ways=True) | judge[1].strays(both_ways=False)
        if _agreed_shift(remoteness, wide[1]) > 0 or strays.mean() > 0.5:
            raise _refusal("their values lie far from those of every class")
    return strays


def spaced(items: Array, most: int) -> Array:
    return items[:: max(1, -(-len(items) // most))]


def _refusal(cause: str) -> ValueError:
    return ValueError(
        f"The new samples are on another scale than the training samples: {cause}. Give both the "
        "same units, normalisation and logarithm."
    )


def _quantile(table: Array, share: float) -> Array:
    """Of each row's values, NaN aside. NumPy's own goes through such rows one at a time."""
    ordered, counts = np.sort(table), np.count_nonzero(~np.isnan(table), axis=1)
    place, rows = share * (counts - 1), np.arange(len(table))
    below, above = (ordered[rows, end(place).astype(np.intp)] for end in (np.floor, np.ceil))
    return below / 2 + above / 2


def _middle_mean(table: Array) -> Array:
    """The mean of the middle half of each row. A median would jump about on whole numbers."""
    ordered, counts = np.sort(table), np.count_nonzero(~np.isnan(table), axis=1)[:, None]
    places = np.arange(table.shape[1])
    return ordered.mean(axis=1, where=(places >= counts // 4) & (places < counts - counts // 4))


class _Measure:
    """The typical entry of each row of a table whose first rows are the training cases'."""

    def __init__(self, table: Array, codes: Array, tolerance: float) -> None:
        known, self.values = np.split(_middle_mean(table), [len(codes)])
        self.counts = np.count_nonzero(~np.isnan(table[len(codes) :]), axis=1)
        classes = [known[codes == code] for code in np.unique(codes)]
        # No mix of the classes has a quartile beyond that of its most extreme class.
        quartiles = np.array([np.nanpercentile(one, [25, 50, 75]) for one in classes])
        self.low, self.high = np.fmin.reduce(quartiles), np.fmax.reduce(quartiles)
        self.spread = np.sqrt(np.nanmean([np.nanvar(one) for one in classes]))
        self.known, self.tolerance = known, tolerance

    def sure_shift(self, undone: float = 0) -> float:
        """How far the batch lies beyond the classes, if that is too far and no accident, or 0."""
        if self.counts.sum() < _FEWEST_VALUES:
            return 0
        n = np.count_nonzero(self.counts)
        looked_at = slice(None) if n >= 2 * _FEWEST_VALUES else slice(1, 2)
        quartiles = np.nanpercentile(self.values - undone, [25, 50, 75])
        shift = max((quartiles - quartiles.clip(self.low, self.high))[looked_at], key=abs)
        error = self.spread * np.sqrt(1 / n + 1 / len(self.known))
        sure = _SURE_OF_MANY + (_SURE_OF_ONE - _SURE_OF_MANY) / n
        sure *= 1 + _FEWEST_VALUES / len(self.known)  # Few cases may understate the spread.
        return shift if abs(shift) > np.maximum(self.tolerance, sure * error) else 0

    def strays(self, both_ways: bool) -> Array:
        shifts = self.values - self.values.clip(self.low[1], self.high[1])
        limit = self.tolerance + _SURE_OF_ONE * self.spread
        is_new = (self.values < np.fmin.reduce(self.known)) | (
            self.values > np.fmax.reduce(self.known)
        )
        is_far = (abs(shifts) if both_ways else shifts) > limit
        return is_new & is_far & (self.counts >= _FEWEST_VALUES)


def _measures(known: Array, codes: Array, new: Array) -> list[_Measure]:
    """The level and the remoteness of each sample."""
    both = np.vstack([known, new])
    sizes = np.log(np.where(both == 0, np.nan, abs(both)))
    ratios = sizes - _quantile(sizes[: len(known)].T, 0.5)
    ranges = np.fmax.reduce(known) - np.fmin.reduce(known)  # Squares of the values could overflow.
    distances = abs(both - _quantile(known.T, 0.5)) / ranges / np.nanstd(known / ranges, axis=0)
    tables = ratios, np.log(np.maximum(distances, _USUAL_DISTANCE))
    tolerances = _TOLERANCES + _TOLERANCES_OF_ONE_FEATURE / np.sqrt(known.shape[1])
    # Values that vary little, as logarithms do, are thrown off by less, such as another base.
    variation = np.nanpercentile(np.nanstd(ratios[: len(known)], axis=0), 25)
    tolerances[0] *= np.fmin(np.maximum(1.5 * variation / _TOLERANCES[0], 0.5), 1)
    return [_Measure(table, codes, most) for table, most in zip(tables, tolerances, strict=True)]


def _agreed_shift(narrow: _Measure, wide: _Measure) -> float:
    """What all the features show, unless undoing it would put the used ones off the scale."""
    shift = wide.sure_shift()
    return shift if shift and narrow.sure_shift(undone=shift) * shift >= 0 else narrow.sure_shift()


def _check_features(known: Array, codes: Array, new: Array, names: list[str]) -> Array:
    """Refuse features that are far off in nearly every sample. Returns the samples in which many
    features are."""
    classes = [known[codes == code].T for code in np.unique(codes)]
    low = np.fmin.reduce([_quantile(one, 0.02) for one in classes])
    high = np.fmax.reduce([_quantile(one, 0.98) for one in classes])
    reach = np.where(high > low, high - low, np.nan)
    # A positive feature cannot fall by a whole range, but it can shrink or turn negative.
    is_far = (
        (new > high + reach) | (new < low - reach) | ((new != 0) & (new < low / 3) & (low >= 0))
    )
    counts = np.count_nonzero(~np.isnan(new), axis=0)
    is_off = (is_far.sum(axis=0) >= 0.9 * counts) & (counts >= _FEWEST_VALUES)
    if is_off.mean() >= _ODD_IN_A_BATCH:
        first, n_others = is_off.argmax(), is_off.sum() - 1
        raise _refusal(
            f"{names[first]!r} is about {np.nanmedian(new[:, first]):.3g}, where it was "
            f"{low[first]:.3g} to {high[first]:.3g}"
            + f", and {n_others:,} more features are as far off"
            * bool(n_others)
        )
    is_far &= (new < np.fmin.reduce(known)) | (new > np.fmax.reduce(known))
    fewest = np.clip(np.count_nonzero(~np.isnan(new), axis=1), _FEWEST_ODD, _FEWEST_VALUES)
    return is_far.sum(axis=1) >= np.maximum(fewest, _ODD_IN_A_SAMPLE * len(names))


def _collapsed(known: Array, new: Array) -> Array:
    """The samples that are zero throughout, or in which steady features have shrunk impossibly.

    A logarithm does that to the large features of a table, and hardly changes its small ones.
    """
    never_zero = new[:, ~(known == 0).any(axis=0)]
    n_zeros, n_values = np.sum(never_zero == 0, axis=1), np.sum(~np.isnan(never_zero), axis=1)
    logs = np.log(known)
    least = np.exp(np.nanmean(logs, axis=0) - _SURE_OF_ONE * np.nanstd(logs, axis=0))
    has_shrunk = (new != 0) & (new < np.minimum(least, np.fmin.reduce(known) / 4))
    has_shrunk &= np.fmin.reduce(known) > 0
    return (n_zeros >= np.maximum(_FEWEST_ODD, 0.9 * n_values)) | (
        has_shrunk.sum(axis=1) >= max(2, _SHRUNK_IN_A_SAMPLE * known.shape[1])
    )
