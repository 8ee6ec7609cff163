"""Numbers as people write them: 1,234.5 or 1.234,5, $12, 25 %, (3.5), 12 kg."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfold.core.arrays import Array

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
NO_VALUE = frozenset(("", "?", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n"))
NO_VALUE |= frozenset(_SPREADSHEET_ERRORS)
# Among labels these may be labels themselves, so they count as missing only among numbers.
NO_NUMBER = NO_VALUE | {".", "..", "-", "--", "–", "—", "none", "nil", "missing"}

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY)"
_PARTS = (
    rf"^(?P<open>[-+(]?) ?(?P<before>{_CURRENCY}?) ?(?P<sign>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.])?)(?P<exponent>(?:[eE][-+]?\d+)?)"
    r"(?P<after>(?: ?(?:%|\p{Sc}|°[CF]?)| [\pL/]{1,6}[23]?|[kmcμ]?[gml]|mph|km/h)?)"
    r"(?P<close>[-)]?)$"
)


@dataclass(frozen=True)
class Spelled:
    """Each text's value with a decimal point and with a decimal comma (NaN: none), and its unit."""

    point: Array
    comma: Array
    units: pa.Array

    @property
    def is_number(self) -> Array:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def votes(self) -> tuple[int, int]:
        """How many texts can be read only with a decimal point, and only with a decimal comma."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return int((point & ~comma).sum()), int((comma & ~point).sum())


def plain_numbers(texts: pa.Array) -> Array | None:
    """The values of a column of finite numbers as programs write them, or None."""
    try:
        texts[:50].cast(pa.float64())  # A failing cast is slow, so let most fail on a few cells.
        values = texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(values).any() else values


def spell_out(texts: pa.Array) -> Spelled:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
        texts = pc.replace_substring(pc.replace_substring_regex(texts, "[−–]", "-"), "’", "'")
    fields = pc.extract_regex(texts, _PARTS).flatten()
    opening, before, sign, digits, exponent, after, close = (f.fill_null("") for f in fields)
    marks = _joined(opening, sign, close)
    signs = np.select([_is_in(marks, "", "+"), _is_in(marks, "-", "()")], [1.0, -1.0], np.nan)
    point, comma = (signs * _value(digits, exponent, *marks) for marks in (".,", ",."))
    return Spelled(point, comma, pc.utf8_trim_whitespace(_joined(before, after)))


def _value(digits: pa.Array, exponent: pa.Array, decimal: str, thousands: str) -> Array:
    between = f"[{thousands}' ]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{between}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    is_valid = pc.match_substring_regex(digits, rf"^{whole}(?:[{decimal}]\d*)?$")
    valid = pc.if_else(pc.and_(is_valid, pc.not_equal(digits, "")), digits, None)
    for mark in (thousands, "'", " "):
        valid = pc.replace_substring(valid, mark, "")
    plain = _joined(pc.replace_substring(valid, decimal, "."), exponent)
    values = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isinf(values), np.nan, values)


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _is_in(texts: pa.Array, *options: str) -> Array:
    return np.asarray(pc.is_in(texts, pa.array(options)))
