"""The pairs that a command's options ask for."""

from typing import Any

from picv.analysis.origin import check_not_ranked_here
from picv.analysis.pair_set import PairSet, as_input, every_pair, listed_pairs
from picv.cohort.cohort import Cohort
from picv.errors import InputError, some


def check_found(cohort: Cohort, asked: PairSet, further: str = "") -> None:
    if not len(asked.variants):
        raise InputError(
            f"{asked.source}: no pair could be tested, since none of its variants ({some(asked.names, 3)}) is among those of the "
            f"genotypes ({some(cohort.genotypes.variants['id'], 3)}) and passes the filters. "
            f"If the two name variants differently, add --variant-map; if the list names genes, add --genes.{further}"
        )


def ask(cohort: Cohort, pairs: Any, all_pairs: Any, given: dict[str, Any]) -> PairSet:
    """Those of `pairs` if there are any, else of `all_pairs`."""
    source = as_input(all_pairs if pairs is None else pairs)
    check_not_ranked_here(cohort, source)
    if pairs is None:
        asked = every_pair(cohort.panel, source, given.get("max_p", 1))
    else:
        asked = listed_pairs(
            cohort.panel, source, *(given[name] for name in ("pair_columns", "variant_map", "genes", "window"))
        )
    check_found(cohort, asked)
    return asked
