"""Read the numbers in rows of delimited text, and set the other columns aside."""

from fractions import Fraction

import numpy as np

from fastdr._machine.jit import inline, kernel
from fastdr._machine.memory import Array

_NEWLINE, _RETURN, _SPACE, _PLUS, _MINUS, _ZERO, _E = b"\n\r +-0e"
_LOWER_CASE = 0x20
# A 64-bit integer holds any 19 digits.
_ROOM_FOR_A_DIGIT, _ROOM_FOR_EIGHT = np.uint64(10**18), np.uint64(10**11)
_EACH_BYTE = np.uint64(0x0101010101010101)
# Up to here both the digits and the power of ten are exact floats, so one division rounds right.
_EXACT_DIGITS, _EXACT_POWER = np.uint64(2**53), 22
# Beyond this power, the products below could overflow or underflow.
_REACH = 250
_POWERS = [Fraction(10) ** power for power in range(-_REACH, _REACH + 1)]
_TENS = np.array([float(power) for power in _POWERS])
_TENS_REST = np.array([float(power - Fraction(float(power))) for power in _POWERS])


@kernel
def read_rows(
    text: Array, marks: tuple[int, int, int], missing: Array, aside: Array, out: Array, rest: Array
) -> int:
    """Fill `out` from as many lines, and copy the cells of the columns `aside` to `rest`.

    `text` ends in a newline. `marks` are the separator, the decimal mark and the quote; `missing`
    holds each word for a missing value as a big-endian integer. A column with a cell that is
    neither is added to `aside`, which calls for a second pass. Returns the bytes used in `rest`,
    or -1 unless each line is blank or a full row.
    """
    separator, decimal, quote = marks
    at = used = 0
    for row in range(out.shape[0]):
        is_blank = text[at] == _NEWLINE or (text[at] == _RETURN and text[at + 1] == _NEWLINE)
        for column in range(out.shape[1]):
            start = at
            value, at = _number(text, at, decimal)
            if np.isnan(value) or (text[at] != separator and text[at] != _NEWLINE):
                at = _cell_end(text, start, separator, quote)
                if at < 0:
                    return -1
                value = _other_value(text, start, at, decimal, quote, missing)
                if np.isinf(value):
                    aside[column] = True
            if aside[column]:
                for byte in range(start, at):
                    rest[used + byte - start] = text[byte]
                used += at - start + 1
                rest[used - 1], value = separator, np.nan
            out[row, column] = value
            if text[at] == _RETURN:
                at += 1
            if not is_blank:
                if text[at] != (_NEWLINE if column == out.shape[1] - 1 else separator):
                    return -1
                at += 1
        at += is_blank
        rest[used] = _NEWLINE
        used += 1
    return used


@inline
def _cell_end(text: Array, at: int, separator: int, quote: int) -> int:
    """Where the cell ends, or -1 if its quotes go on past the line."""
    while text[at] == _SPACE != separator:
        at += 1
    may_quote, is_quoted = text[at] == quote, False
    while text[at] != _NEWLINE and text[at] != _RETURN and (is_quoted or text[at] != separator):
        is_quoted ^= may_quote and text[at] == quote
        may_quote = is_quoted or (may_quote and text[at] == quote)
        at += 1
    return -1 if is_quoted or (text[at] == _RETURN and text[at + 1] != _NEWLINE) else at


@inline
def _other_value(
    text: Array, start: int, stop: int, decimal: int, quote: int, missing: Array
) -> float:
    """A cell without its spaces and quotes: a number, NaN if missing, or infinity if neither."""
    while start < stop and text[start] == _SPACE:
        start += 1
    while start < stop and text[stop - 1] == _SPACE:
        stop -= 1
    if stop - start > 1 and text[start] == quote == text[stop - 1]:
        start, stop = start + 1, stop - 1
    value, end = _number(text, start, decimal)
    if end == stop and not np.isnan(value):
        return value
    if stop - start < 8:
        word = 0
        for at in range(start, stop):
            word = word << 8 | text[at]
        for at in range(len(missing)):
            if word == missing[at]:
                return np.nan
    return np.inf


@inline
def _number(text: Array, at: int, decimal: int) -> tuple[float, int]:
    """The number that starts here, or NaN, and where it ends."""
    sign = text[at]
    first = at + ((sign == _MINUS) | (sign == _PLUS))
    digits, at = _digits(text, first, np.uint64(0))
    n_digits, power = at - first, 0
    if text[at] == decimal:
        first = at + 1
        digits, at = _eights_of_digits(text, first, digits)
        digits, at = _digits(text, at, digits)
        n_digits, power = n_digits + at - first, first - at
    if n_digits == 0:
        return np.nan, at
    if text[at] | _LOWER_CASE == _E:
        is_negative = text[at + 1] == _MINUS
        first = at + 1 + (is_negative or text[at + 1] == _PLUS)
        exponent, at = _digits(text, first, np.uint64(0))
        if not 0 < at - first < 5:
            return np.nan, at
        power += (-1 if is_negative else 1) * int(np.int64(exponent))
    value = _scaled(digits, power)
    return -value if sign == _MINUS else value, at


@inline
def _digits(text: Array, at: int, total: np.uint64) -> tuple[np.uint64, int]:
    """Append digits to `total`. It stops short of a twentieth, so that the cell is set aside."""
    while True:
        digit = np.uint64(text[np.uint64(at)] - _ZERO)
        if digit > np.uint64(9) or total >= _ROOM_FOR_A_DIGIT:
            return total, at
        total = total * np.uint64(10) + digit
        at += 1


@inline
def _eights_of_digits(text: Array, at: int, total: np.uint64) -> tuple[np.uint64, int]:
    """`_digits` for long fractions, eight bytes at a time."""
    while at + 8 <= len(text) and total < _ROOM_FOR_EIGHT:
        word = np.uint64(0)
        for byte in range(8):
            word |= np.uint64(text[np.uint64(at + byte)]) << np.uint64(8 * byte)
        word ^= _EACH_BYTE * np.uint64(_ZERO)
        if (word | (word + _EACH_BYTE * np.uint64(128 - 10))) & (_EACH_BYTE << np.uint64(7)):
            break
        # Join neighbours: digits into pairs, pairs into fours, fours into the eight.
        word = (word * np.uint64(10) + (word >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
        word = (word * np.uint64(100) + (word >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
        word = (word * np.uint64(10_000) + (word >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
        total = total * np.uint64(100_000_000) + word
        at += 8
    return total, at


@inline
def _scaled(digits: np.uint64, power: int) -> float:
    """digits * 10**power, from a product that is carried to twice the precision of a float."""
    high = float(digits)
    if digits <= _EXACT_DIGITS and -_EXACT_POWER <= power <= 0:
        return high / _TENS[np.uint64(_REACH - power)]
    if abs(power) > _REACH:
        return np.nan
    low = float(np.int64(digits - np.uint64(high)))
    ten = _TENS[_REACH + power]
    product = high * ten
    (a, b), (c, d) = _halves(high), _halves(ten)
    error = a * c - product + a * d + b * c + b * d  # Exact (Dekker, 1971).
    return product + (error + (high * _TENS_REST[_REACH + power] + low * ten))


@inline
def _halves(value: float) -> tuple[float, float]:
    """Two parts of 26 bits each, whose products are exact."""
    spread = value * (2.0**27 + 1)
    top = spread - (spread - value)
    return top, value - top
