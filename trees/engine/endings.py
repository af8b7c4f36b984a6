"""Each lane's last step, which would seldom be among the few that a long pass notes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.sights import Opinion
from trialtree.trees.engine.notes import FIELDS, LANES, Note, numeric_parts, plain

UNKNOWN = -1


class Endings:
    """Gathers a row for each lane, as that lane's trial ends.

    Attributes:
        events: For each lane, the index of the event in which it ended, or UNKNOWN.
        captured: For each lane, whether its rows have been filled in.
    """

    def __init__(self, lanes: int) -> None:
        self.events = np.full(lanes, UNKNOWN)
        self.captured = np.zeros(lanes, bool)
        self._values: dict[tuple[str, str], NDArray[Any]] = {}
        self._opinions: dict[int, tuple[Opinion, dict[str | None, NDArray[Any]]]] = {}

    def capture(
        self,
        ended: Sequence[int],
        event: int,
        values: Mapping[str, object],
        opinions: Mapping[int, Opinion],
    ) -> None:
        """Keep the rows of the lanes that have just ended.

        Args:
            ended: Those lanes.
            event: The index of the event in which they did.
            values: By their keys on the blackboard.
            opinions: With a row for each of their `lanes`, by the node that showed them.
        """
        lanes = len(self.events)
        rows: Any = ended[0] if len(ended) == 1 else np.array(ended)  # An int is much quicker.
        self.events[rows], self.captured[rows] = event, True
        for key, value in values.items():
            for name, part in numeric_parts(value, lanes):
                if not part.ndim or len(part) == lanes:
                    self._keep(
                        self._values, (key, name), rows, part[rows] if part.ndim else part, part
                    )
        for node, opinion in opinions.items():
            assert opinion.lanes is not None
            _, kept = self._opinions.setdefault(node, (opinion, {}))
            places = opinion.lanes.searchsorted(rows)
            for heading, column in (*opinion.columns.items(), (None, opinion.chosen)):
                if column is not None and len(table := np.asarray(column)) == len(opinion.lanes):
                    self._keep(kept, heading, rows, table.take(places, 0, mode="clip"), table)

    def note(self) -> Note:
        """Return all that was kept as plain data: "events", "captured", "keys" and "opinions"."""
        keys: dict[str, Any] = {}
        for (key, name), rows in list(self._values.items()):
            if name:
                keys.setdefault(key, {FIELDS: {}}).get(FIELDS, {})[name] = {LANES: rows}
            else:
                keys[key] = {LANES: rows}
        opinions, lanes = {}, np.arange(len(self.events))
        for node, (first, kept) in list(self._opinions.items()):
            columns = {heading: rows for heading, rows in kept.items() if heading is not None}
            whole = Opinion(first.names, columns, kept.get(None), first.title, lanes=lanes)
            opinions[str(node)] = plain(whole, len(lanes))
        return {
            "events": self.events,
            "captured": self.captured,
            "keys": keys,
            "opinions": opinions,
        }

    def _keep(
        self, tables: dict[Any, NDArray[Any]], name: object, rows: Any, new: Any, like: NDArray[Any]
    ) -> None:
        if (table := tables.get(name)) is None:
            table = tables[name] = np.zeros((len(self.events), *like.shape[1:]), like.dtype)
        if table.shape[1:] == like.shape[1:]:
            table[rows] = new
