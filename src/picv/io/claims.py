"""What a list says of each reported interaction, besides the pair: alleles, effect, p and model."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from picv.errors import InputError, require, some
from picv.io.cells import holds
from picv.io.genotypes import flat, true_where
from picv.io.layout import plain
from picv.io.numbers import MISSING_WORDS, to_numbers
from picv.io.pair_list import PairList

type Numbers = NDArray[np.float64]
_OF_INTERACTION = "(?:int|inter|interaction|epi|epistasis|gxg|lrt|lr)"
_INTERVAL = "(?:95)?(?:ci)?"
_OF_LIMIT = "(?:or|beta|95|ci|conf|confidence|interval|limit|bound){0,4}"
# Patterns for each role's `plain` names. A name with more around it may mean something else, so is never guessed.
_WHOLE = {
    "or": rf"{_OF_INTERACTION}?(?:or|oddsratio|expb|expbeta){_OF_INTERACTION}?{_INTERVAL}",
    "beta": rf"{_OF_INTERACTION}?(?:beta|β|b|logor|lnor|effect|estimate|coef|coefficient){_OF_INTERACTION}?(?:andse|{_INTERVAL})",
    "se": rf"{_OF_INTERACTION}?(?:se|stderr|stderror|standarderror|sebeta|betase){_OF_INTERACTION}?",
    "p": rf"{_OF_INTERACTION}?(?:p|pval|pvalue)(?:for)?{_OF_INTERACTION}?",
    "model": "(?:genetic)?model|coding",
    "interval": "(?:95)?(?:ci|confidenceinterval)(?:95)?",
    "low": f"{_OF_LIMIT}(?:l|lo|low|lower|lb|ll|lcl){_OF_LIMIT}|25",
    "high": f"{_OF_LIMIT}(?:u|h|hi|high|up|upper|ub|ul|ucl){_OF_LIMIT}|975",
    "log10p": "log10p",
}
_DOUBTFUL = {
    "or": r"(?<![A-Za-z])OR(?![a-z])|(?i:odds.?ratio|^or[\W_\d])",
    "beta": r"(?i)(?<![a-z])beta|β",
    "se": r"(?i)(?<![a-z])se(?![a-z])",
    "p": r"(?i)(?<![a-z])p(?![a-z])|p.?val",
}
_BY_SIDE = {
    "effect_allele": "effectallele|riskallele|codedallele|testedallele|minorallele|ea|a1",
    "other_allele": "otherallele|noneffectallele|majorallele|nea|oa|a2",
    "freq": "freq|frequency|eaf|raf|effectallelefreq(?:uency)?",
    "chr": "chr|chrom|chromosome",
    "pos": "pos|bp|position",
}
_MODELS = {
    "additive": "(?:log)?add(?:itive)?",
    "dominant": "dom(?:inant)?",
    "recessive": "rec(?:essive)?",
    "genotypic": "gen(?:o|otype|otypic|eral)?|cod(?:om|ominant)?",
}
_ALLELE_IN_NAME = r"^[rR][sS]\d+(?:[\s\pZ]*[(\[]|[-_:])(?P<allele>[ACGT])[)\]]?$"
_PARTS = r"^(?P<value>[^(\[]*?)[\s\pZ]*(?:[(\[](?P<rest>.*)[)\]])?[\s\pZ*†‡]*$"
_RANGE = r"^(?:.*CI\W*?)?[\s\pZ(\[]*(?P<low>[-−–]?[\d.,]*\d)[\s\pZ]*(?:[-−–—;]|to|,)[\s\pZ]*(?P<high>[-−–]?[\d.,]*\d)[\s)\]]*$"


def _plain(name: str) -> str:
    """Keeps "Beta (SE)", which holds both numbers, apart from "beta_se"."""
    return plain(re.sub(r"(?i)\(\s*s\.?e\.?\s*\)", "andse", name))


def _model_of(cell: str) -> str:
    """The model that a cell names, once or for each SNP; else nothing."""
    found = (
        name for name, word in _MODELS.items() if re.fullmatch(f"(?:(?:{word})(?:x|by)?){{1,2}}(?:model)?", plain(cell))
    )
    return next(found, "")


def role_index(listed: PairList, role: str) -> int | None:
    """The column of `listed.others` that has a role: as assigned, else by its name."""
    if role in listed.assigned:
        return listed.assigned[role]
    if role in ("or", "interval", "low", "high") and {"score_var", "p_bonferroni"} <= set(listed.others.column_names):
        return None  # in picv's own table, these were carried along from an earlier study's list
    stem, side = role[:-1], role[-1]
    pattern = _WHOLE.get(role) or f"(?:{_BY_SIDE[stem]})(?:snp)?{side}|snp{side}(?:{_BY_SIDE[stem]})"
    names = {
        at: _plain(name) for at, name in enumerate(listed.others.column_names) if at not in listed.assigned.values()
    }
    found = [at for at, name in names.items() if name == plain(role)]
    found = found or [at for at, name in names.items() if re.fullmatch(pattern, name)]
    return found[0] if len(found) == 1 else None


def role_column(listed: PairList, role: str) -> pa.Array | None:
    return None if (index := role_index(listed, role)) is None else flat(listed.others.column(index))


@dataclass(frozen=True)
class Claims:
    """A value for each row, NaN or "" where the list gives none. The last three have one for each SNP."""

    beta: Numbers
    se: Numbers
    interval: Numbers  # (2, rows): the 95% limits of `beta`
    log_p: Numbers
    model: list[str]
    effect_allele: list[list[str]]
    other_allele: list[list[str]]
    freq: Numbers
    log: list[str]


class _Reader:
    def __init__(self, listed: PairList) -> None:
        self.listed, self.rows = listed, len(listed.rows)
        self.used: dict[str, str] = {}

    def text(self, role: str) -> pa.Array:
        if (index := role_index(self.listed, role)) is None:
            return pa.repeat("", self.rows)
        self.used[role] = self.listed.others.column_names[index]
        cells = flat(self.listed.others.column(index))
        return pc.if_else(
            pc.is_in(pc.utf8_lower(cells), pa.array([*MISSING_WORDS, "-", "–", "—", "nr", "ns"])), "", cells
        )

    def refuse(self, role: str, wrong: NDArray[np.bool_], what: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{self.listed.source}, claim {row + 1}, column {self.used[role]}: {some([self.text(role)[row]])} is not {what}. "
                f"Correct it, or assign the column with --pair-columns, as in {role}=none."
            )

    def _numbers(self, text: pa.Array) -> Numbers:
        return to_numbers(text.fill_null(""), self.listed.separator, self.listed.source)

    def numbers(self, role: str, what: str, least: float = -np.inf, most: float = np.inf) -> tuple[Numbers, pa.Array]:
        """The numbers, and what follows each in brackets."""
        text = self.text(role)
        if role not in self.used:
            return np.full(self.rows, np.nan), text
        parts = pc.extract_regex(text, _PARTS)
        values = self._numbers(pc.utf8_ltrim(pc.struct_field(parts, "value"), "<≤= "))
        self.refuse(role, true_where(pc.not_equal(text, "")) & ~((values >= least) & (values <= most)), what)
        return values, pc.struct_field(parts, "rest")

    def interval(self, text: pa.Array) -> Numbers:
        if not holds(text, b"0123456789"):
            return np.full((2, self.rows), np.nan)
        limits = pc.extract_regex(text, _RANGE)
        return np.array([self._numbers(pc.struct_field(limits, end)) for end in ("low", "high")])

    def limits(self, bracketed: pa.Array) -> Numbers:
        """The 95% limits as written: in two columns, in one, or in brackets after the effect."""
        found = np.array([self.numbers(end, "a confidence limit")[0] for end in ("low", "high")])
        for text in (self.text("interval"), bracketed):
            found = np.where(np.isnan(found).any(0), self.interval(text), found)
        return np.sort(found, axis=0)

    def on_log_scale(self, limits: Numbers, beta: Numbers) -> Numbers:
        """Limits are of the odds ratio if the list has one, unless only as beta's do they hold the effect."""
        with np.errstate(divide="ignore", invalid="ignore"):
            first, second = (np.log(limits), limits) if "or" in self.used else (limits, np.log(limits))
        inside = [(each[0] - 0.01 <= beta) & (beta <= each[1] + 0.01) for each in (first, second)]
        usable = inside[0] | (inside[1] & ("beta" in self.used))
        role = "or" if "or" in self.used else "beta"
        if (wrong := ~usable & ~np.isnan(beta + limits.sum(0))).any():
            low, high = limits[:, wrong.argmax()]
            self.refuse(role, wrong, f"within its interval, {low:g} to {high:g}")
        return np.where(usable, np.where(inside[0], first, second), np.nan)

    def check_clear(self, role: str) -> None:
        """Stop if no column has the role, but some may."""
        taken = {
            *self.used.values(),
            *(self.listed.others.column_names[at] for at in self.listed.assigned.values() if at is not None),
        }
        maybe = [
            name for name in self.listed.others.column_names if re.search(_DOUBTFUL[role], name) and name not in taken
        ]
        require(
            role in self.used or role in self.listed.assigned or not maybe,
            f"{self.listed.source}: cannot tell whether {some(maybe)} is the interaction's {role}. "
            f"Say which with --pair-columns {role}=NAME, or give {role}=none.",
        )

    def effect(self) -> tuple[Numbers, Numbers, Numbers]:
        """The log odds ratio, its standard error and its interval."""
        ratio, after_ratio = self.numbers("or", "an odds ratio", 1e-300)
        beta, after_beta = self.numbers("beta", "a log odds ratio", -100, 100)
        if not {"or", "beta"} & {*self.used, *self.listed.assigned}:
            self.check_clear("or")
            self.check_clear("beta")
        limits = self.limits(after_ratio if "or" in self.used else after_beta)
        if "beta" in self.used and "beta" not in self.listed.assigned and "or" not in self.used:
            require(
                not re.search("effect|estimate", _plain(self.used["beta"]))
                or np.isnan(beta).all()
                or (np.fmin(beta, limits[0]) <= 0).any(),
                f"{self.listed.source}: {self.used['beta']!r} could hold odds ratios or their logs. "
                "Say which with --pair-columns or=NAME or beta=NAME.",
            )
        self.refuse("or", np.abs(np.log(ratio) - beta) > 0.05 + 0.01 / ratio, "the odds ratio of that row's beta")
        beta = np.where(np.isnan(beta), np.log(ratio), beta)
        interval = self.on_log_scale(limits, beta)
        se = self.numbers("se", "a standard error", 0)[0]
        bracketed = _plain(self.used.get("beta", "")).endswith("andse")
        return beta, np.where(np.isnan(se) & bracketed, self._numbers(after_beta), se), interval

    def log_p(self) -> Numbers:
        p = self.numbers("p", "a p-value", 0, 1)[0]
        tiny = -np.log(10) * np.abs(self._numbers(self.text("log10p"))) if (p == 0).any() else np.nan
        return np.where(p == 0, tiny, np.log(np.maximum(p, 5e-324)))

    def models(self) -> list[str]:
        cells = self.text("model").to_pylist()
        named = {cell: _model_of(cell) for cell in set(cells)}
        models = [named[cell] for cell in cells]
        unknown = np.array([bool(cell) and not model for cell, model in zip(cells, models, strict=True)])
        self.refuse("model", unknown, "one of additive, dominant, recessive and genotypic, for both SNPs")
        return models


def read_claims(listed: PairList) -> Claims:
    reader = _Reader(listed)
    beta, se, interval = reader.effect()
    log_p = np.full(len(beta), np.nan)
    if (~np.isnan(beta) & np.isnan(se) & np.isnan(interval[0])).any():
        log_p = reader.log_p()
        if "p" not in reader.used:
            reader.check_clear("se")
            reader.check_clear("p")
    effect, other = (
        [pc.utf8_upper(pc.utf8_rtrim(reader.text(kind + n), "*†‡")).to_pylist() for n in "12"]
        for kind in list(_BY_SIDE)[:2]
    )
    stated = pc.struct_field(pc.extract_regex(listed.names, _ALLELE_IN_NAME), "allele").fill_null("")
    effect = [
        [own or named for own, named in zip(column, stated.take(side).to_pylist(), strict=True)]
        for column, side in zip(effect, listed.rows.T, strict=True)
    ]
    freq = np.array([reader.numbers(f"freq{n}", "a frequency from 0 to 1", 0, 1)[0] for n in "12"])
    models = reader.models()
    log = [f"  {role} is the column {name}." for role, name in reader.used.items()]
    if np.isnan(beta).all():
        log.append("  The list reports no effect (or, beta), so power and direction are unknown.")
    return Claims(beta, se, interval, log_p, models, effect, other, freq, log)
