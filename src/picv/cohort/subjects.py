"""Tie samples to subjects. In dbGaP every kind of ID may be a small integer, so a wrong join finds partners."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from picv.errors import InputError, require, some
from picv.io.genotypes import Rows, positions_in, true_where
from picv.io.layout import plain
from picv.io.table import Table

DBGAP_SUBJECT, SUBJECT, DBGAP_SAMPLE, SAMPLE = "dbGaP_Subject_ID", "SUBJID", "dbGaP_Sample_ID", "SAMPID"
_KINDS = {
    DBGAP_SUBJECT: ("dbgapsubjectid", "dbgapsubjid"),
    SUBJECT: ("subjid", "subjectid", "subject"),
    DBGAP_SAMPLE: ("dbgapsampleid", "dbgapsampid"),
    SAMPLE: ("sampid", "sampleid", "sample"),
}


def id_columns(table: Table) -> dict[str, int]:
    """A dbGaP table's ID columns by kind. A study's own name for the subject follows dbGaP's ID."""
    names = [plain(name) for name in table.columns]
    found = {kind: index for kind, known in _KINDS.items() for index, name in enumerate(names) if name in known}
    own = next((index for index in range(len(names)) if index not in found.values()), None)
    if SUBJECT not in found and own is not None and (DBGAP_SUBJECT in found or not found) and own <= 2:
        values = table.column(own)
        if "id" in names[own] or (not found and len(pc.unique(values)) == len(values)):
            found[SUBJECT] = own
    return found


def covering(ids: pa.Array, candidates: dict[str, pa.Array], person: Rows, what: str, advice: str) -> str:
    """The candidate column that holds every one of `ids` that any of them holds.

    `person` numbers the subject of each candidate row. It is an error if two columns qualify and disagree.
    """
    rows = {name: positions_in(ids, values) for name, values in candidates.items()}
    known = np.any([found >= 0 for found in rows.values()], axis=0)
    counts = ", ".join(f"{name} holds {(found >= 0).sum():,}" for name, found in rows.items())
    require(known.any(), f"No IDs overlap between {what} ({some(ids, 3)}) and the ID columns {', '.join(candidates)}.")
    whole = [name for name, found in rows.items() if (found[known] >= 0).all()]
    require(whole, f"No one ID column holds all {known.sum():,} known IDs of {what}: {counts}. {advice}")
    for name in whole[1:]:
        require(
            np.array_equal(person[rows[name][known]], person[rows[whole[0]][known]]),
            f"The IDs of {what} could be {whole[0]} or {name}, which pick different people. {advice}",
        )
    return whole[0]


@dataclass(frozen=True)
class Subjects:
    ids: dict[str, pa.Array]  # by kind: the map's columns
    names: dict[str, str]  # the kind of each `plain` column name in use
    person: Rows  # the subject of each row of the map, as a number
    rows: Rows  # each genotyped sample's row of the map, or -1
    log: str

    def of_samples(self, kind: str) -> pa.Array:
        """Each genotyped sample's ID of that kind, or null."""
        return self.ids[kind].take(pa.array(self.rows, mask=self.rows < 0))

    def kind_of(self, name: str, values: pa.Array, what: str) -> str:
        """What kind of ID a further table's column holds."""
        if (kind := self.names.get(plain(name))) in self.ids:
            return str(kind)
        return covering(
            values, self.ids, self.person, what, f"Name its ID column IID, or one of {', '.join(self.ids)}."
        )

    @property
    def subject(self) -> Rows:
        """Each genotyped sample's subject as a number, or -1."""
        return np.where(self.rows >= 0, self.person[self.rows], -1)


def _map_columns(table: Table, iid: pa.Array) -> dict[str, int]:
    """The ID columns of a --sample-map. If they are not named as in dbGaP, the samples' is the one with the .fam's IDs."""
    found = id_columns(table)
    if {SUBJECT, SAMPLE} <= set(found):
        return found
    require(
        len(table.columns) == 2,
        f"--sample-map needs two columns, or columns named SUBJID and SAMPID. {table.describe_columns()}.",
    )
    columns = {f"column {index + 1}": table.column(index) for index in (0, 1)}
    chosen = covering(
        iid, columns, np.arange(len(table)), "the genotypes", "Head the columns of --sample-map SUBJID and SAMPID."
    )
    sample = list(columns).index(chosen)
    return {SUBJECT: 1 - sample, SAMPLE: sample}


def find_subjects(
    tables: list[Table], sample_map: Table | None, iid: pa.Array, what: str, id_column: str | None, subject_level: bool
) -> Subjects:
    """Tie the genotypes' `iid` to subjects through the given map, a download's Sample table, or else its subjects."""
    described = [(table, id_columns(table)) for table in tables]
    if sample_map is not None:
        table, columns = sample_map, _map_columns(sample_map, iid)
    else:
        usable = [item for item in described if {SUBJECT, DBGAP_SUBJECT} & set(item[1])]
        require(usable, "--dbgap: no table has a column of subject IDs.")
        table, columns = max(usable, key=lambda item: (SAMPLE in item[1], len(item[1]), len(item[0])))
    ids = {kind: pc.if_else(pc.equal(text := table.column(index), ""), None, text) for kind, index in columns.items()}
    names = {
        plain(each.columns[index]): kind
        for each, found in [*described, (table, columns)]
        for kind, index in found.items()
    }
    names |= {name: kind for kind, known in _KINDS.items() for name in known[:2]}
    subject = ids[SUBJECT if SUBJECT in ids else DBGAP_SUBJECT]
    person = positions_in(subject, subject)
    if SAMPLE in ids:
        first = positions_in(ids[SAMPLE], ids[SAMPLE])
        if (torn := (first >= 0) & (person[first] != person) & true_where(pc.is_in(ids[SAMPLE], iid))).any():
            raise InputError(
                f"{table.place(int(torn.argmax()))}: the sample {some(ids[SAMPLE].filter(torn), 1)} has two subjects."
            )

    candidates = dict(ids)
    if (chosen := names.get(plain(id_column or ""))) in ids and sample_map is None:
        candidates = {str(chosen): ids[str(chosen)]}
    elif subject_level:  # such a fileset holds nobody twice
        people = {kind: person[(rows := positions_in(iid, values))[rows >= 0]] for kind, values in ids.items()}
        candidates = {kind: ids[kind] for kind, found in people.items() if len(set(found)) == len(found)} or candidates
    elif sample_map is not None and SAMPLE in ids and (positions_in(iid, ids[SAMPLE]) >= 0).any():
        candidates = {SAMPLE: ids[SAMPLE]}
    key = covering(iid, candidates, person, what, f"Say which with --id-column: {' or '.join(candidates)}.")
    rows = positions_in(iid, ids[key])
    log = f"The genotypes' IDs are {table.columns[columns[key]] or key} of {table.name}: {(rows >= 0).sum():,} of {len(rows):,} are there."
    return Subjects(ids, names, person, rows, log)
