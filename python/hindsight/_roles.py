"""What each column of a node table is for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from hindsight._graph import SPLITS
from hindsight._sources import Columns, listed


@dataclass
class Roles:
    features: list[str]
    label: list[str]
    split: str | None
    masks: dict[str, str]
    """The engine's name for each, and the column."""
    id_features: list[str]

    def small(self) -> list[str]:
        """The columns that stay in RAM."""
        return [*self.label, *filter(None, [self.split]), *self.masks.values(), *self.id_features]

    @staticmethod
    def among(names: Sequence[str], numeric: Sequence[str], given: Columns) -> Roles:
        """Fills in what `given` leaves open. Only the `numeric` columns can be features."""
        labels = [name for name in ("label", "y") if name in names]
        masks = {
            f"{split}_mask": f"{word}_mask"
            for split, words in SPLITS.items()
            for word in reversed(words)
            if f"{word}_mask" in names
        }
        split = given.split or ("split" if "split" in names else None)
        roles = Roles(
            features=["x"],
            label=labels[:1] if given.label is None else listed(given.label),
            split=split,
            masks={} if split else masks,
            id_features=listed(given.id_features),
        )
        if given.features is not None:
            roles.features = listed(given.features)
        elif "x" not in names:
            # Neither labels nor splits may leak in, even where other columns were chosen as such.
            taken = {*roles.small(), *labels, *masks.values(), "split"}
            roles.features = [name for name in numeric if name not in taken]
        return roles
