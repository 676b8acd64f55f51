"""What an atlas is told about its labels. A label's spelling means nothing by itself."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from microtopics.core.container import Tree
from microtopics.core.errors import InputError, listing

CULTURE, MOCK = "culture", "mock"

_MAPPINGS = ("groups", "log_priors")


@dataclass(frozen=True)
class Roles:
    """The roles of an atlas's labels, as stored in its file.

    Attributes
    ----------
    collectors
        Places that only collect microbes from elsewhere, such as air. A sample can be called one
        of these although its largest source is another environment.
    groups
        The coarser group of a label. A label that is not listed is a group of its own.
    reagent
        The label of blanks.
    simulated
        Labels that are learned from simulated samples: `CULTURE` and `MOCK`, or none.
    host_group
        If given, only the labels of this group have hosts.
    hosts
        If given, only these hosts are named, and the rest are "other".
    log_priors
        Added to a label's logit, where the labels should not all be equally likely beforehand.
    """

    collectors: tuple[str, ...] = ()
    groups: Mapping[str, str] = field(default_factory=dict)
    reagent: str | None = None
    simulated: tuple[str, ...] = ()
    host_group: str | None = None
    hosts: tuple[str, ...] = ()
    log_priors: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_options(
        cls,
        labels: Sequence[str],
        groups: Sequence[str] | None = None,
        collectors: Iterable[str] = (),
        reagent: str | None = None,
        built_in: bool = False,
    ) -> "Roles":
        """The roles that a user gave, on top of the built-in atlas's if `built_in` is true.

        `labels` and `groups` have a value for each sample, which may be empty.
        """
        names, collectors = set(labels) - {""}, tuple(collectors)
        if strange := [one for one in (*collectors, reagent) if one and one not in names]:
            raise InputError(
                f"No sample has the label {strange[0]!r}, so it cannot be given a role. "
                f"The labels are {listing(sorted(names))}."
            )
        base = BUILT_IN_ROLES.among(names) if built_in else cls()
        return replace(
            base,
            collectors=collectors or base.collectors,
            groups=base.groups if groups is None else _group_of_each(labels, groups),
            host_group=base.host_group if groups is None else None,
            reagent=reagent or base.reagent,
        )

    def among(self, names: Collection[str]) -> "Roles":
        """These roles for an atlas with only some of the labels.

        Cultures are simulated so that they are not taken for blanks, and so only beside those.
        """
        has_blanks = self.reagent in names
        return replace(
            self,
            collectors=tuple(name for name in self.collectors if name in names),
            groups={name: group for name, group in self.groups.items() if name in names},
            reagent=self.reagent if has_blanks else None,
            simulated=tuple(name for name in self.simulated if has_blanks and name not in names),
        )

    def groups_of(self, names: Sequence[str]) -> np.ndarray:
        """The group of each label."""
        return np.array([self.groups.get(name, name) for name in names], dtype=object)

    def log_priors_of(self, names: Sequence[str]) -> np.ndarray:
        """What is added to the logit of each label."""
        return np.array([self.log_priors.get(name, 0.0) for name in names])

    def same_group(self, names: Sequence[str]) -> np.ndarray:
        """Labels × labels: true for a label with itself and with the others of its group."""
        groups = self.groups_of(names)
        return groups[:, None] == groups

    def to_tree(self) -> Tree:
        # As lists of pairs, since a label may hold characters that a name in the file cannot.
        return {**vars(self), **{name: list(getattr(self, name).items()) for name in _MAPPINGS}}

    @classmethod
    def from_tree(cls, tree: Tree) -> "Roles":
        return cls(**{**tree, **{name: dict(tree.get(name, ())) for name in _MAPPINGS}})


BUILT_IN_ROLES = Roles(
    collectors=("air", "animal surface", "biofilm", "built surface"),
    groups={
        **dict.fromkeys(["human gut", "human infant gut", "animal gut", "rumen"], "gut"),
        **dict.fromkeys(["soil", "rhizosphere"], "soil"),
    },
    reagent="reagent",
    simulated=(CULTURE, MOCK),
    host_group="gut",
    hosts=("human", "mouse", "pig", "chicken", "cattle", "dog"),
    # Chosen on the four folds. Adults' stools are far commoner than infants', and more varied.
    log_priors={"human gut": 1.2, "animal gut": 0.4},
)


def _group_of_each(labels: Sequence[str], groups: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for label, group in zip(labels, groups, strict=True):
        if label and group and found.setdefault(label, group) != group:
            raise InputError(
                f"Samples labelled {label!r} are in the groups {found[label]!r} and {group!r}. "
                "Give --group a column in which each label has one value."
            )
    return found
