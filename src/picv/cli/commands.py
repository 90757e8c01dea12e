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


def _show(result: picv.Result) -> None:
    click.echo(f"{result.summary}\n\nWrote {', '.join(result.record['outputs'])}")


@cli.command()
@options.cohort
@options.pairs
@options.all_pairs
@options.model("genotypic")
@options.validation("100")
@options.bootstrap
@options.alpha
@option("--permutations", "B", "Draws for a family-wise p_maxt that allows for LD. Default: 0.", type=int)
@options.max_p
@options.running
@options.out
@options.report
def screen(**arguments: Any) -> None:
    """Test each pair of a list, and cross-validate the best."""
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
@options.max_p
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
@options.cohort
@option("--method", "NAME", "multisurf (default), surf, relieff or r2vim.", type=str.lower)
@option("--turf", None, "Drop the worst SNPs and score the rest again, in rounds.")
@option("--top", "K", "Write the pairs of the best K. Default: 50.", type=int)
@option("--holdout", "X", "The share of people left unscored, for testing. Default: 0.5.", type=options.share)
@options.extract
@option("--neighbours", "K", "relieff: neighbours of each class. Default: 10.", type=int)
@option("--forests", "N", "r2vim: forests. Default: 10.", type=int)
@option("--trees", "N", "r2vim: trees in each. Default: 500.", type=int)
@option("--factor", "X", "r2vim: the relative importance that selects a SNP. Default: 1.", type=float)
@options.seed
@options.threads
@options.out
def rank(**arguments: Any) -> None:
    """Propose candidate SNPs, by Relief or random forests."""
    _show(picv.rank(**given(arguments)))


@cli.command()
@options.cohort
@options.pairs
@options.all_pairs
@option("--main-effects", None, "Test single SNPs.")
@option("--by", "NAME[:BINS]", "Test each SNP with this column of two or three levels.")
@options.extract
@option("--permutations", "B", "Draws for p_maxt. Default: 999.", type=int)
@options.alpha
@options.seed
@options.threads
@options.out
def mbmdr(**arguments: Any) -> None:
    """Run model-based multifactor dimensionality reduction."""
    _show(picv.mbmdr(**given(arguments)))


@cli.command()
@options.cohort
@options.pairs
@option("--snps", "A,B", "One pair, in place of --pairs.")
@option("--classifiers", "A,B", "Any of logistic, linear_svm, radial_svm and forest. Default: all.", multiple=True)
@option("--cv-repeats", "R", "PICV splits for each pair. Default: 5.", type=int)
@options.splits
@options.threads
@options.out
def classify(**arguments: Any) -> None:
    """Show what a pair adds to the covariates' held-out AUC."""
    _show(picv.classify(**given(arguments)))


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
