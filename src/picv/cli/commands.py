"""The commands. Each is one call of the Python function of the same name."""

from typing import Any

import click

import picv
from picv.cli import options
from picv.cli.options import given, option


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(picv.__version__, prog_name="picv")
def cli() -> None:
    """Test SNP-SNP interactions, adjusted for covariates, and check them with PICV."""


def _show(result: "picv.Result") -> None:
    click.echo(f"{result.summary}\n\nWrote {', '.join(result.record['outputs'])}")


@cli.command()
@options.cohort
@options.pairs
@options.all_pairs
@options.model("genotypic")
@options.validation("100")
@options.bootstrap
@options.alpha
@option("--max-p", "X", "Write only the rows with p at or under X.", type=float)
@options.running
@options.out
@options.report
def screen(**arguments: Any) -> None:
    """Test each pair of a list, and cross-validate the best."""
    if arguments["all_pairs"] == "":
        arguments["all_pairs"] = True
    _show(picv.screen(**given(arguments)))


@cli.command()
@options.cohort
@options.pairs
@option("--ld-ref", "PREFIX", "A PLINK fileset in which to find proxies for absent SNPs.", multiple=True)
@option("--proxy-r2", "X", "The least r2 of a proxy. Default: 0.8.", type=float)
@options.model("additive if a claim has an effect, else genotypic; a claim's own comes first")
@options.validation("all")
@options.bootstrap
@options.alpha
@options.running
@options.out
@options.report
def replicate(**arguments: Any) -> None:
    """Judge reported interactions in a new cohort."""
    _show(picv.replicate(**given(arguments)))


@cli.command()
@click.argument("tables", nargs=-1, required=True, metavar="A.tsv B.tsv ...")
@options.alpha
@options.out
@options.report
def meta(**arguments: Any) -> None:
    """Combine the result tables of several cohorts."""
    _show(picv.meta(**given(arguments)))


@cli.command()
@options.cohort
@option("--snps", "A,B", "The pair.", required=True)
@options.splits
@options.out
def split(**arguments: Any) -> None:
    """Write one pair's PICV parts as PLINK --keep files."""
    parts, out = picv.split(**given(arguments)), arguments["out"]
    click.echo(f"Wrote {len(parts.train):,} samples to {out}.train and {len(parts.test):,} to {out}.test")


@cli.command()
@options.cohort
@options.pairs
@options.threads
def inspect(**arguments: Any) -> None:
    """Show what the inputs hold, and how they would be read and joined."""
    click.echo(picv.inspect(**given(arguments)))


@cli.command()
@option("--maf", "X,Y", "The two SNPs' minor allele frequencies. Default: 0.3.")
@option("--heritability", "X", "Of a purely epistatic table, drawn at random. Default: 0.02.", type=float)
@option("--prevalence", "X", "Of that table. Default: 0.1.", type=float)
@option("--penetrance", "FILE", "Your own 3 x 3 table: a file, or nine numbers with commas.")
@option("--scenario", "N", "One of the PICV paper's 15 tables.", type=int)
@option("--cases", "N", "Default: 1000.", type=int)
@option("--controls", "N", "Default: 1000.", type=int)
@option("--snps", "N", "All SNPs, the two that interact included. Default: 100.", type=int)
@option("--n-pairs", "N", "Pairs in the list. Default: 500.", type=int)
@option("--missing-rate", "X", "The share of calls that are missing. Default: 0.", type=float)
@option("--covariates", "A,B", "Any of age, sex, site and ancestry, each with an effect.", multiple=True)
@option("--dbgap-layout", None, "Write a folder in the layout of a dbGaP download.")
@options.seed
@options.out
def simulate(**arguments: Any) -> None:
    """Write a cohort with a known two-locus model."""
    click.echo(picv.simulate(**given(arguments)))


@cli.command()
@option("--n", "N", "Samples, half of them cases. Default: the paper's 2000 and 10000.", type=int)
@option("--prevalence", "X", "Default: the paper's 0.5, 0.1 and 0.02.", type=float)
@option("--cv-repeats", "R", "Splits of each kind. Default: 1000.", type=int)
@options.seed
@options.threads
@options.out
@options.report
def experiment(**arguments: Any) -> None:
    """Rerun the paper's comparison of PICV and random splits."""
    _show(picv.experiment(**given(arguments)))


@cli.command()
@option("--out", "DIR", "The folder to write. Default: picv-demo.")
@options.seed
def demo(**arguments: Any) -> None:
    """Simulate a glaucoma-like study, and screen it."""
    from picv.analysis.demo import screen_line

    result = picv.demo(**given(arguments))
    click.echo(f"The study is simulated; v1 and v2 interact. It was screened with:\n\n{screen_line(result)}\n")
    _show(result)
