"""A simulated study in the layout of a dbGaP download.

It has the traps of a real one: two consent groups, genotypes keyed by sample and phenotypes by subject,
small whole numbers for both, and codes that only the dictionary explains.
"""

import gzip
from collections.abc import Iterator
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from picv.io.filesets import BED
from picv.io.outputs import Outputs
from picv.simulation.fileset import write_filesets
from picv.simulation.people import SITES

_GROUPS = ("c1.GRU", "c2.HMB")
_CODES = {"status": ("Case", "Control"), "sex": ("Female", "Male"), "site": SITES}  # from 1 up
_SAMPLES, _PHENOTYPES = "phs000000.v1.pht000001.v1", "phs000000.v1.pht000002.v1"


def _suffixes(group: str) -> list[str]:
    number, consent = group.split(".")
    tables = [
        f"{_SAMPLES}.p1.Simulated_Sample.MULTI.txt.gz",
        f"{_SAMPLES}.Simulated_Sample.data_dict.xml",
        f"{_PHENOTYPES}.p1.{number}.Simulated_Phenotypes.{consent}.txt.gz",
        f"{_PHENOTYPES}.Simulated_Phenotypes.data_dict.xml",
    ]
    genotypes = [f"/{group}/GenotypeFiles/sample_level_{number}.{ending}" for ending in BED]
    return genotypes + [f"/{group}/PhenotypeFiles/{name}" for name in tables]


SUFFIXES = [suffix for group in _GROUPS for suffix in _suffixes(group)]


def _table(rows: pd.DataFrame, accession: str) -> bytes:
    variables = [f"phv{number:08}.v1" for number in range(1, rows.shape[1])]
    head = f"# Simulated data: these people do not exist.\n# Table accession: {accession}\n\n"
    body = rows.to_csv(sep="\t", index=False, lineterminator="\n")
    return gzip.compress((head + "\t".join(["##", *variables]) + "\n" + body).encode(), mtime=0)


def _dictionary(rows: pd.DataFrame, accession: str) -> bytes:
    root = ElementTree.Element("data_table", id=accession)
    for name in rows.columns[1:]:
        variable = ElementTree.SubElement(root, "variable")
        ElementTree.SubElement(variable, "name").text = name
        ElementTree.SubElement(variable, "description").text = f"Simulated {name}"
        for code, label in enumerate(_CODES.get(name, ()), 1):
            ElementTree.SubElement(variable, "value", code=str(code)).text = label
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def write_download(
    outputs: Outputs,
    people: pd.DataFrame,
    covariates: list[str],
    variants: pd.DataFrame,
    slabs: Iterator[NDArray[np.int8]],
) -> None:
    number = np.arange(1, len(people) + 1)
    subject = {"dbGaP_Subject_ID": 10**7 + number, "SUBJID": number}
    samples = pd.DataFrame(subject | {"SAMPID": number[::-1] + len(number) // 2})
    coded = people.assign(
        **subject, status=2 - people.status, sex=3 - people.sex, site=pd.Index(SITES).get_indexer(people.site) + 1
    )
    coded, half = coded[[*subject, "status", *covariates]], len(people) // 2
    filesets = []
    for group, share in zip(_GROUPS, (slice(half), slice(half, None)), strict=True):
        paths = list(map(outputs.staged, _suffixes(group)))
        filesets.append((paths[:3], share))
        parts = [
            write(*table)
            for table in ((samples, _SAMPLES), (coded[share], _PHENOTYPES))
            for write in (_table, _dictionary)
        ]
        for path, content in zip(paths[3:], parts, strict=True):
            path.write_bytes(content)
    write_filesets(filesets, people.assign(FID=samples.SAMPID, IID=samples.SAMPID, phenotype=-9), variants, slabs)
