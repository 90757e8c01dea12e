"""A run's methods, as a paragraph for a manuscript."""

from fractions import Fraction
from typing import Any

_CODINGS = {
    "genotypic": "genotypic (two indicators for each SNP, and up to four product terms)",
    "additive": "additive",
    "dominant": "dominant",
    "recessive": "recessive",
}


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _test(record: dict[str, Any]) -> list[str]:
    cohort, given, tests = record["cohort"], record["options"], record["tests"]
    adjusted = f"adjusted for {_listed(cohort['covariates'])}" if cohort["covariates"] else "with no covariates"
    crossed = ", and for their products with both SNPs" if given["covar_interactions"] and cohort["covariates"] else ""
    unit = "reported interactions" if record["command"] == "replicate" else "pairs of SNPs"
    return [
        f"We tested {tests['tested']:,} {unit} in {cohort['n_cases']:,} cases and {cohort['n'] - cohort['n_cases']:,} "
        f"controls with picv {record['version']}.",
        "Logistic regression models with and without the product of the two SNPs were compared by a likelihood-ratio "
        f"test, {adjusted}{crossed}.",
        f"The coding was {' or '.join(_CODINGS[model] for model in tests['models'])}.",
        "Degrees of freedom were the difference in the models' ranks, and people missing either genotype were left out.",
        "The test assumes that the people are unrelated.",
        f"The Bonferroni threshold for a family-wise error of {given['alpha']:g} was p = {given['alpha'] / tests['distinct']:.3g}.",
    ]


def _checks(record: dict[str, Any]) -> list[str]:
    given, whose = (
        record["options"],
        "sparse tables" if record["command"] == "replicate" else "significant sparse tables",
    )
    best = " among the best 100" if record["tests"]["significant"] > 100 and record["command"] == "screen" else ""
    bootstrap = f"The p-values of {whose}{best} were checked by a parametric bootstrap from the main-effects model."
    refits = (
        f"Significant pairs{best} were refitted, where applicable, with the strongest variant within 500 kb as a covariate, "
        "with covariate-by-SNP terms and with genotypic main effects; a pair that lost significance and more than half "
        "its statistic was taken for an artefact."
    )
    family = (
        f"Family-wise p-values came from the smallest p in each of {given.get('permutations', 0):,} sets of outcomes drawn from "
        "the covariate-only model."
    )
    return (
        [family] * bool(given.get("permutations"))
        + [bootstrap] * (given["bootstrap"] != 0)
        + [refits] * (record["tests"]["significant"] > 0)
    )


def _validation(record: dict[str, Any]) -> list[str]:
    given = record["options"]
    if not record["rows"][".cv.tsv"]:
        return []
    pairs, strata = record["rows"][".cv.tsv"] // (4 * given["cv_repeats"]), record["tests"]["strata"]
    return [
        f"For {'the best ' * (pairs < record['tests']['distinct'])}{pairs:,} pair{'s' * (pairs > 1)}, stability was assessed by "
        f"{given['cv_repeats']:,} repeats of proportional instance cross validation (Piette and Moore, BioData Mining "
        f"2018), which trained on {Fraction(given['train_fraction']).limit_denominator(100)} of each genotype pair"
        + (f", stratified by {_listed(strata)}." if strata else ".")
    ]


def _replication(record: dict[str, Any]) -> list[str]:
    given = record["options"]
    proxies = (
        f"SNPs that were not genotyped were replaced by the best proxy within 500 kb (r² ≥ {given['proxy_r2']:g})."
    )
    genes = (
        "A pair of genes was judged by its best pair of SNPs, against the same minimum in outcomes drawn from the "
        "covariate-only model."
    )
    return [
        "Reported alleles were aligned on either strand; A/T and C/G SNPs only if both frequencies lay outside 0.4 to 0.6.",
        *[proxies] * bool(given["ld_ref"]),
        *[genes] * bool(given["genes"]),
        "Power was computed at the corrected level, for the 95% limit of the reported effect nearest to no effect.",
        "A claim was called not replicated only if it was not significant and power was at least 80%.",
    ]


def _meta(record: dict[str, Any]) -> list[str]:
    tests, given = record["tests"], record["options"]
    one_df = (
        "For models with one degree of freedom, p-values came from the summed scores and variances; effects were pooled "
        "by inverse variance and by DerSimonian and Laird's random effects, with Cochran's Q and I² for heterogeneity."
    )
    return [
        f"We combined interaction tests of {tests['tested']:,} pairs of SNPs across {len(given['tables'])} cohorts "
        f"with picv {record['version']}, after aligning alleles.",
        *[one_df] * (tests["models"] != ["genotypic"]),
        *["For the genotypic model, score statistics and their degrees of freedom were summed."]
        * ("genotypic" in tests["models"]),
        "The test assumes that the people are unrelated, within and between cohorts.",
        f"The Bonferroni threshold over {tests['distinct']:,} tests was p = {given['alpha'] / tests['distinct']:.3g}.",
    ]


def methods(record: dict[str, Any]) -> str:
    if record["command"] == "meta":
        return " ".join(_meta(record))
    own = _replication(record) if record["command"] == "replicate" else []
    return " ".join(_test(record) + own + _checks(record) + _validation(record))
