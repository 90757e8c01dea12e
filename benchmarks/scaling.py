"""Time every command, and its Python function, with default options on simulated studies of four sizes.

    python benchmarks/scaling.py FOLDER [WORK ...]

A cell has the command's seconds and peak memory, then the function's seconds in a running Python process.
"""

import sys
from pathlib import Path

import pandas as pd
from harness import clock, show
from harness import picv as command

import picv

# Samples, variants, listed pairs; and the best few that go on to slower methods.
SIZES = {
    "Small": (400, 2000, 300, 5),
    "Usual": (3000, 30_000, 30_000, 50),
    "10 x the samples": (30_000, 30_000, 30_000, 50),
    "10 x the variants and pairs": (3000, 300_000, 300_000, 500),
}


def jobs(prefix: Path, samples: int, variants: int, pairs: int, few: int) -> dict[str, dict[str, object]]:
    """Each work's options. Its first word is the command."""
    study = {"cases": samples // 3, "controls": samples - samples // 3, "snps": variants, "n_pairs": pairs}
    study |= {"missing_rate": 0.02, "covariates": "age,sex,site,ancestry"}
    cohort = {
        "bfile": prefix,
        "pheno": f"{prefix}.pheno.tsv",
        "pheno_name": "status",
        "covar_name": study["covariates"],
    }
    listed, short = f"{prefix}.pairs.tsv", f"{prefix}.few"
    if not Path(short).exists():
        picv.simulate(**study, out=prefix)
        pd.read_csv(listed, sep="\t")[:few].to_csv(short, sep="\t", index=False)
        for side in (1, 2):
            made = picv.simulate(**study | {"cases": 200 + side, "controls": 200}, out=f"{prefix}-{side}-study")
            picv.screen(
                bfile=made.options["bfile"], pairs=listed, model="additive", cv_repeats=0, out=f"{prefix}-{side}"
            )
    return {
        "simulate": study,
        "inspect": cohort | {"pairs": listed},
        "screen": cohort | {"pairs": listed},
        "screen --pcs 6": cohort | {"pairs": listed, "pcs": 6},
        "split": cohort | {"snps": "v1,v2"},
        "replicate": cohort | {"pairs": short},
        "meta": {"tables": [f"{prefix}-{side}.tsv" for side in (1, 2)]},
        "rank": cohort,
        "mbmdr": cohort | {"pairs": short},
        "classify": cohort | {"snps": "v1,v2"},
    }


def measure(name: str, options: dict[str, object], out: Path) -> str:
    options = options if name == "inspect" else options | {"out": out}
    flags = [
        word for key, value in options.items() if key != "tables" for word in (f"--{key.replace('_', '-')}", value)
    ]
    ran = command(name, *options.get("tables", []), *flags)
    return f"{ran.seconds:.1f} s, {ran.gigabytes:.1f} GB; {clock(getattr(picv, name), **options):.1f} s"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    by_size = [jobs(folder / f"size{index}", *size) for index, size in enumerate(SIZES.values())]
    show("Work", *SIZES)
    show(*["---"] * (1 + len(SIZES)))
    for work in sys.argv[2:] or by_size[0]:
        name = work.split()[0]
        measure(name, by_size[0][work], folder / name)  # compiles, and imports
        show(f"`{work}`", *(measure(name, each[work], folder / name) for each in by_size))
