"""Cells that are quoted without doubling the quotes inside them, as PsychoPy writes them.

Any quote beside a separator may then end a cell or belong to it. Of all the readings in which
each row with a quote fits the header, one is believed only if it has both the most rows and the
fewest cells with an unpaired quote.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple


class UnclearQuotes(Exception):
    """Its argument is the number of rows before the one in doubt."""


class _Reading(NamedTuple):
    """The text up to `stop`, as a chain of cells from the last back to the first."""

    full_rows: int = 0
    unpaired: int = 0
    before: "_Reading | None" = None
    start: int = 0
    stop: int = 0
    ends_row: bool = False


type _Rank = Callable[[_Reading], tuple[int, ...]]


def _by_rows(reading: _Reading) -> tuple[int, ...]:
    return reading.full_rows, -reading.unpaired, reading.start


def _by_quotes(reading: _Reading) -> tuple[int, ...]:
    """It breaks a tie the opposite way to `_by_rows`, so that the tie shows."""
    return -reading.unpaired, reading.full_rows, -reading.start


@dataclass(frozen=True)
class LooseQuotes:
    """Rows of `width` cells. If `closed`, each ends in a separator, and so in an empty cell."""

    text: str
    separator: str
    width: int
    closed: bool

    def rows(self) -> list[list[str]]:
        """The one believable reading."""
        most = self._best(_by_rows)
        neatest = self._best(_by_quotes)
        if most != neatest:
            pairs = enumerate(zip(most, neatest, strict=False))
            raise UnclearQuotes(next((i for i, (a, b) in pairs if a != b), 0))
        for number, row in enumerate(() if self.closed else most):
            # Only a closing separator shows that such a row was not cut short within its cell.
            if any(cell.startswith('"') and cell.count('"') % 2 for cell in row):
                raise UnclearQuotes(number)
        return most

    def most_full_rows(self) -> int:
        """In any reading, or 0 if there is none."""
        try:
            return sum(len(row) == self.width for row in self._best(_by_rows))
        except UnclearQuotes:
            return 0

    def _best(self, rank: _Rank) -> list[list[str]]:
        # The best reading so far for each column: between cells, and within a quoted one.
        between, within = {0: _Reading()}, dict[tuple[int, int], _Reading]()
        quotes, last_whole = 0, _Reading()

        def keep(readings: dict[Any, _Reading], key: Any, new: _Reading) -> None:
            if key not in readings or rank(new) > rank(readings[key]):
                readings[key] = new

        for piece, start, stop, ends_row, is_plain_row in self._pieces():
            begun = {
                (column, quotes % 2): _Reading(each.full_rows, each.unpaired, each, start)
                for column, each in between.items()
            }
            ending = [*begun.items(), *(within.items() if piece.endswith('"') else ())]
            for key, each in begun.items() if piece.startswith('"') else ():
                keep(within, key, each)
            quotes, between, cells = quotes + piece.count('"'), {}, self._cells(piece)
            for (column, parity), each in ending:
                after = column + len(cells)
                is_full = after == self.width and not (self.closed and cells[-1])
                if (is_full or is_plain_row) if ends_row else after < self.width:
                    counts = each.full_rows + is_full, each.unpaired + (quotes - parity) % 2
                    new = _Reading(*counts, each.before, each.start, stop, ends_row)
                    keep(between, 0 if ends_row else after, new)
            last_whole = between.get(0, last_whole)
        rows = self._rows_of(last_whole)
        if 0 not in between:
            raise UnclearQuotes(len(rows))
        return rows

    def _pieces(self) -> Iterator[tuple[str, int, int, bool, bool]]:
        """Each stretch between separators that has a quote, and each run of those that do not."""
        sep = re.escape(self.separator)
        pattern = rf'([^"\n]*|[^{sep}\n]*)(?:{sep} *|(\n))'
        starts_row = True
        for found in re.finditer(pattern, self.text.removesuffix("\n") + "\n"):
            piece, ends_row = found[1].strip(" "), bool(found[2])
            yield piece, *found.span(1), ends_row, starts_row and '"' not in piece
            starts_row = ends_row

    def _cells(self, piece: str) -> list[str]:
        if '"' not in piece:
            return re.split(re.escape(self.separator) + " *", piece)
        return [piece[1:-1] if len(piece) > 1 and piece[0] == piece[-1] == '"' else piece]

    def _rows_of(self, reading: _Reading) -> list[list[str]]:
        backwards: list[list[str]] = []
        while reading.before:
            backwards += [[]] * reading.ends_row
            cells = self._cells(self.text[reading.start : reading.stop].strip(" "))
            backwards[-1], reading = cells + backwards[-1], reading.before
        return backwards[::-1]
