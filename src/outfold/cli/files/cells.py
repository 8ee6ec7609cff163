"""One column of text, and what its cells turn out to be: numbers, dates or labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.cli.files.dates import look_like_dates, read_dates
from outfold.cli.files.hints import Hints
from outfold.cli.files.numbers import NO_NUMBER, NO_VALUE, Spelled, spell_out
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError

_FEW_LABELS = 10
_SAMPLE = 1000


def folded(labels: pa.Array) -> pa.Array:
    """Labels without what a slip of typing changes: case, width of letters, a final full stop."""
    return pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(labels, "NFKC")), ".")


@dataclass(frozen=True, eq=False)
class Cells:
    """All work is done on the distinct texts, which are in order of first appearance.

    ``place`` names a row as its file does. ``usual_decimal`` is what the other columns suggest.
    """

    name: str
    encoded: pa.DictionaryArray
    hints: Hints
    place: Callable[[int], str]
    usual_decimal: Callable[[], str | None]

    @property
    def texts(self) -> pa.Array:
        return self.encoded.dictionary

    @cached_property
    def codes(self) -> Array:
        return self.encoded.indices.to_numpy()

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.texts))

    def _are(self, marks: frozenset[str]) -> Array:
        wanted = pa.array([*marks, *(mark.strip().lower() for mark in self.hints.missing)])
        return np.asarray(pc.is_in(pc.utf8_lower(self.texts), wanted))

    @cached_property
    def _is_filled(self) -> Array:
        return ~self._are(NO_NUMBER)

    def quote(self, text: int) -> str:
        """A distinct text and where it first stands."""
        row = int(np.argmax(self.codes == text))
        return f"{self.texts[text].as_py()[:40]!r} in {self.place(row)}"

    def read(self) -> tuple[Array | pd.Categorical, str]:
        """The column's values, and the unit that was written beside them."""
        sample = self.texts.filter(self._is_filled)[:_SAMPLE]
        if look_like_dates(sample).any() and self._mostly(look_like_dates(self.texts)):
            return self._dates()[self.codes], ""
        if spell_out(sample).is_number.any():
            spelled = spell_out(self.texts)
            has_units = len(spelled.units.unique()) <= _FEW_LABELS  # Not so in "12 Elm", "3 Oak".
            if has_units and self._mostly(spelled.is_number):
                unit = self._unit(spelled)
                return self._numbers(spelled)[self.codes], unit
        return self.labels(), ""

    def _mostly(self, fits: Array) -> bool:
        """Whether the texts that do not fit are slips, and not labels like the rest."""
        strays, fits = self._is_filled & ~fits, self._is_filled & fits
        share = self.counts[strays].sum() / self.counts[self._is_filled].sum()
        if strays.sum() > _FEW_LABELS:
            return bool(share < 0.1)
        is_scale = fits.sum() <= _FEW_LABELS and self.counts[strays].sum() > 2
        return bool(share < 0.05 if is_scale else fits.sum() > strays.sum())

    def _require_read(self, unread: Array, kind: str) -> None:
        strays = np.flatnonzero(unread & self._is_filled)
        if len(strays):
            others = int(self.counts[strays].sum()) - 1
            raise OutfoldError(
                f"The column {self.name!r} holds {kind}, but {self.quote(strays[0])} is not one"
                f"{f' (nor are {others:,} more cells)' if others else ''}. Correct it, or pass "
                f"--missing {self.texts[strays[0]].as_py()[:40]!r} to count it as missing, "
                f"--categorical {self.name!r} to read labels, or --drop {self.name!r}."
            )

    def _unit(self, spelled: Spelled) -> str:
        is_number = spelled.is_number & self._is_filled
        units = spelled.units.filter(is_number).unique().to_pylist()
        written = [unit for unit in units if unit]
        # An amount may lack its currency sign, but 0.25 beside 25% may be either.
        is_money = len(written) == 1 and pc.match_substring_regex(written[0], r"\p{Sc}").as_py()
        if len(units) > 1 and not is_money:
            first, second = (
                self.quote(int(np.argmax(np.asarray(pc.equal(spelled.units, unit)) & is_number)))
                for unit in units[:2]
            )
            raise OutfoldError(
                f"The column {self.name!r} mixes units: {first} and {second}. Write all values "
                f"in one unit, or pass --categorical {self.name!r} to read labels."
            )
        return written[0] if written else ""

    def _numbers(self, spelled: Spelled) -> Array:
        values = spelled.point if self._decimal(spelled) == "." else spelled.comma
        self._require_read(np.isnan(values), "numbers")
        return np.where(self._is_filled, values, np.nan)

    def _decimal(self, spelled: Spelled) -> str:
        points, commas = spelled.votes
        if points or commas:
            return "." if points >= commas else ","
        differ = np.flatnonzero((spelled.point != spelled.comma) & spelled.is_number)
        decimal = self.usual_decimal() if len(differ) else "."
        if decimal is None:
            raise OutfoldError(
                f"In the column {self.name!r}, {self.quote(differ[0])} may be "
                f"{spelled.point[differ[0]]:g} or {spelled.comma[differ[0]]:g}. Say which mark "
                "is the decimal one: --decimal point or --decimal comma."
            )
        return decimal

    def _dates(self) -> Array:
        readings = read_dates(self.texts)
        instants = readings[self.hints.dates or self._date_order(readings)]
        self._require_read(np.isnat(instants), "dates")
        return np.where(self._is_filled, instants, np.datetime64("NaT", "us"))

    def _date_order(self, readings: dict[str, Array]) -> str:
        unread = {order: np.isnat(instants).sum() for order, instants in readings.items()}
        differ = np.flatnonzero((readings["dmy"] != readings["mdy"]) & ~np.isnat(readings["dmy"]))
        if unread["dmy"] == unread["mdy"] and len(differ):
            first, second = (np.datetime_as_string(r[differ[0]], "D") for r in readings.values())
            raise OutfoldError(
                f"In the column {self.name!r}, {self.quote(differ[0])} may have the day first "
                f"({first}) or the month first ({second}). Pass --dates dmy or --dates mdy."
            )
        return min(unread, key=unread.__getitem__)

    def labels(self) -> pd.Categorical:
        """The cells as labels, in an order that depends on neither the rows' nor on case."""
        texts = pc.utf8_normalize(pc.utf8_trim(self.texts, "\0\u200b\ufeff"), "NFC")
        texts = pc.replace_substring_regex(texts, r"\p{Zs}+", " ")  # All these look alike.
        lower = folded(texts)
        is_missing = self._are(NO_VALUE)
        if pc.all(pc.is_in(lower.filter(~is_missing), pa.array(["true", "false"]))).as_py():
            texts = lower
        elif self.hints.case == "merge":
            by_count = pa.array(np.argsort(-self.counts, kind="stable"))
            texts = texts.take(by_count).take(pc.index_in(lower, lower.take(by_count)))
        kept = texts.filter(~is_missing).unique()
        keys = pa.table({"lower": folded(kept), "text": kept})
        kept = keys.sort_by([("lower", "ascending"), ("text", "ascending")])["text"]
        codes = pc.index_in(texts, kept).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes[self.codes], pd.Index(kept.to_pandas().array))
