"""Options that several commands share, each declared once. Defaults live in the Python functions."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(name: str, metavar: str | None, text: str, **settings: Any) -> Decorator:
    """An option that may come once (a second would silently replace the first), unless `multiple`."""

    def once(context: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> Any:
        if len(values) > 1:
            raise click.BadParameter("it was given more than once.")
        return values[0] if values else None

    if metavar is None:
        return click.option(name, is_flag=True, default=None, help=text)
    if not settings.pop("multiple", False):
        settings["callback"] = once
    return click.option(name, metavar=metavar, help=text, multiple=True, **settings)


def group(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed."""
    typed = {name: value for name, value in arguments.items() if value not in (None, ())}
    return typed | ({"all_pairs": True} if typed.get("all_pairs") == "" else {})


def share(text: str) -> float:
    try:
        return float(Fraction(text))
    except ValueError, ZeroDivisionError:
        raise ValueError(f"{text!r} is not a number or a fraction.") from None


def count_or_all(text: str) -> int | str:
    if text.lower() != "all" and not text.isdecimal():
        raise ValueError(f"{text!r} is neither a whole number nor 'all'.")
    return int(text) if text.isdecimal() else "all"


cohort = group(
    option("--bfile", "PREFIX", "PLINK 1 fileset. Repeat it, or quote a pattern, for several.", multiple=True),
    option("--pfile", "PREFIX", "PLINK 2 fileset. Repeat it, or quote a pattern, for several.", multiple=True),
    option("--table", "FILE", "Genotypes as text: 0, 1 and 2."),
    option("--dbgap", "DIR", "A dbGaP download: tables, dictionaries and filesets."),
    option("--hard-call-threshold", "X", "A dosage further from a genotype is missing. Default: 0.5.", type=float),
    option("--min-info", "X", "Leave out variants of lower imputation quality.", type=float),
    option("--pheno", "FILE", "Table with the outcome. Default: column 6 of the .fam."),
    option("--pheno-name", "NAME", "The outcome's column."),
    option("--case", "CODE", "The outcome's code for a case.", multiple=True),
    option("--control", "CODE", "The outcome's code for a control.", multiple=True),
    option("--covar", "FILE", "Table of covariates. Repeatable.", multiple=True),
    option("--covar-name", "A,B,PC1-PC6", "Covariates, from any table. Default: all in --covar.", multiple=True),
    option("--categorical", "A,B", "Read these columns as categories.", multiple=True),
    option("--numeric", "A,B", "Read these columns as amounts.", multiple=True),
    option("--missing", "[NAME=]CODE", "A further code for missing. Repeatable.", multiple=True),
    option("--id-column", "NAME", "The tables' column of sample IDs."),
    option("--sample-map", "FILE", "Ties the genotypes' sample IDs to the tables' subject IDs."),
    option("--pcs", "K", "Compute K principal components, and adjust for them.", type=int),
    option("--save-pcs", "FILE", "Save them as an .eigenvec, which holds sample IDs."),
    option("--keep", "FILE", "Keep only these samples.", multiple=True),
    option("--remove", "FILE", "Leave out these samples.", multiple=True),
    option("--keep-if", "CONDITION", 'Keep people who meet it, as in "race == White". Repeatable.', multiple=True),
    option("--keep-cases-if", "CONDITION", "The same for cases; keeps every control.", multiple=True),
    option("--mind", "X", "Leave out samples that miss a larger share of calls.", type=float),
    option("--geno", "X", "Leave out variants that miss a larger share of calls.", type=float),
    option("--hwe", "P", "Leave out variants with a smaller Hardy-Weinberg p in controls.", type=float),
    option("--maf", "X", "Leave out variants with a rarer minor allele.", type=float),
    option("--king-cutoff", "X", "Leave out one of each pair with a higher kinship.", type=float),
    option("--max-sample-loss", "X", "Stop if a covariate is missing for a larger share. Default: 0.2.", type=share),
)
pairs = group(
    option("--pairs", "FILE", "The list of pairs."),
    option("--pair-columns", "snp1=2,snp2=8", "Assign the list's columns, by name or number."),
    option("--variant-map", "FILE", "Ties the list's IDs to positions in the cohort's build."),
    option("--genes", "FILE", "Gene ranges, so that the list can name genes."),
    option("--window", "KB", "Widen each gene by this much on both sides. Default: 0.", type=float),
)
all_pairs = option(
    "--all-pairs", "[FILE]", "Every pair of the variants in FILE, or of the cohort.", is_flag=False, flag_value=""
)
extract = option("--extract", "FILE", "Only the variants listed in FILE.")


def model(default: str) -> Decorator:
    return group(
        option("--model", "NAME", f"genotypic, additive, dominant or recessive. Default: {default}.", type=str.lower),
        option("--covar-interactions", None, "Add covariate x SNP terms to both models."),
    )


bootstrap = option(
    "--bootstrap", "B", "Most draws for a resampled p; 0 for none. Default: 20 x tests / alpha.", type=int
)
seed = option("--seed", "N", "Seed of the random numbers. Default: 0.", type=int)
splits = group(
    option("--train-fraction", "X", "The training part's share. Default: 2/3.", type=share),
    option("--stratify", "A,B:4", "Columns to stratify on within cells; :4 cuts quantile bins.", multiple=True),
    seed,
)


def validation(top: str) -> Decorator:
    return group(
        option("--cv-repeats", "R", "PICV splits for each pair; 0 for none. Default: 100.", type=int),
        option("--cv-top", "K", f"Pairs to cross-validate, best first, or 'all'. Default: {top}.", type=count_or_all),
        option("--cutoff", "X", "Predict a case above this risk. Default: the share of cases.", type=share),
        splits,
    )


alpha = option("--alpha", "X", "Family-wise significance level. Default: 0.05.", type=float)
max_p = option("--max-p", "X", "Write only the rows with p at or under X.", type=float)
threads = option("--threads", "N", "Default: the cores allowed to the process.", type=int)
running = group(
    threads,
    option("--scheduler", "ADDRESS", "Run on this dask.distributed cluster."),
    option("--resume", None, "Go on from the blocks that an unfinished run saved."),
)
out = option("--out", "PREFIX", "Prefix of the output files. Default: picv.", default=("picv",))
report = option("--no-report", None, "Write no HTML report.")
