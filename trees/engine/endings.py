"""Each lane's last step, which would seldom be among the few that a long pass notes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.sights import Opinion
from trialtree.trees.engine.notes import FIELDS, LANES, Note, as_numbers, numeric_parts, plain

UNKNOWN = -1


class Endings:
    """Gathers a row for each lane, as that lane's trial ends.

    Attributes:
        events: For each lane, the index of the event in which it ended, or UNKNOWN.
    """

    def __init__(self, lanes: int) -> None:
        self.events = np.full(lanes, UNKNOWN)
        self._tables: dict[str, list[tuple[str, NDArray[Any]]]] = {}
        """For each key, a table for each of the numeric fields that it had at the first ending."""
        self._steps: list[tuple[Sequence[int], Mapping[int, Callable[[], Opinion]]]] = []

    def capture(
        self,
        ended: Sequence[int],
        event: int,
        values: Mapping[str, Any],
        opinions: Mapping[int, Callable[[], Opinion]],
    ) -> None:
        """Keep the rows of the lanes that have just ended.

        Args:
            ended: Those lanes.
            event: The index of the event in which they did.
            values: By their keys on the blackboard.
            opinions: By the node that asked the learner. They may be called at any later time.
        """
        if not self._steps:
            self._tables = {k: t for k, value in values.items() if (t := self._tables_for(value))}
        rows: Any = ended[0] if len(ended) == 1 else np.array(ended)  # An int is much quicker.
        self.events[rows] = event
        self._steps.append((ended, opinions))
        for key, tables in list(self._tables.items()):
            value = as_numbers(values[key])
            try:
                for name, table in tables:
                    part = getattr(value, name) if name else value
                    table[rows] = part[rows] if isinstance(part, np.ndarray) else part
            except (AttributeError, LookupError, TypeError, ValueError):
                del self._tables[key]  # It holds another kind of value now.

    def note(self) -> Note:
        """Return "events", the lanes that were "captured", and their "keys" and "opinions"."""
        keys: Note = {}
        for key, tables in list(self._tables.items()):
            fields = {name: {LANES: table} for name, table in tables}
            keys[key] = fields.get("", {FIELDS: fields})
        steps = self._steps.copy()
        opinions = {}
        for node in {node for _, makers in steps for node in makers}:
            with suppress(TypeError, ValueError):  # A user's learner may give anything.
                opinions[str(node)] = self._opinion(node, steps)
        return {
            "events": self.events,
            "captured": [lane for ended, _ in steps for lane in ended],
            "keys": keys,
            "opinions": opinions,
        }

    def _tables_for(self, value: object) -> list[tuple[str, NDArray[Any]]]:
        lanes = len(self.events)
        return [
            (name, np.zeros((lanes, *part.shape[1:]), part.dtype))
            for name, part in numeric_parts(as_numbers(value), lanes)
            if part.shape[:1] in ((), (lanes,))
        ]

    def _opinion(
        self, node: int, steps: list[tuple[Sequence[int], Mapping[int, Callable[[], Opinion]]]]
    ) -> Note:
        """One table, in which each lane has the row of its own last step."""
        lanes = np.arange(len(self.events))
        tables: dict[str | None, NDArray[Any]] = {}
        for ended, opinions in steps:
            if node not in opinions:
                continue
            opinion = opinions[node]()
            asked = lanes if opinion.lanes is None else opinion.lanes
            everyone = len(asked) == len(lanes)
            places = ended if everyone else asked.searchsorted(ended).tolist()
            for heading, column in (*opinion.columns.items(), (None, opinion.chosen)):
                if isinstance(column, np.ndarray):
                    if heading not in tables:
                        tables[heading] = np.full((len(lanes), *column.shape[1:]), np.nan)
                    for lane, place in zip(ended, places, strict=True):
                        if place < len(column) and (everyone or asked[place] == lane):
                            tables[heading][lane] = column[place]
        columns = {heading: rows for heading, rows in tables.items() if heading is not None}
        whole = Opinion(opinion.names, columns, tables.get(None), opinion.title, lanes)
        return plain(whole, len(lanes))
