"""The largest inputs that picv takes. Each is set above what studies bring, and is listed in the docs."""

from picv.errors import InputError

SAMPLES = 5_000_000
VARIANTS = 100_000_000
VARIANT_ID_CHARACTERS = 1_500_000_000  # with their chromosomes, they must fit one Arrow array of 2 GiB
COVARIATE_COLUMNS = 250
LISTED_PAIRS = 200_000_000
ROWS_WRITTEN = 500_000_000  # each holds about 40 bytes of memory while the corrections are found
PAIRS = 10**11  # with --all-pairs and --max-p
CLAIMS = 1_000_000
GENE_PAIRS = 10_000_000  # pairs of SNPs in one claim
SIMULATED_ROWS = 20_000_000  # SNPs, or listed pairs
CALLS_IN_MEMORY = 4 * 10**9  # of a study simulated without files
MBMDR_TESTS = 20_000_000
RANKED_CALLS = 2 * 10**10  # samples x variants; each takes four bits
CLASSIFIED_SPLITS = 10_000
CV_REPEATS = 100_000
DRAWS = 1_000_000
KINSHIP_SAMPLES = 200_000  # every pair is compared
XML_CHARACTERS = 1 << 27
LINE_CHARACTERS = 1 << 25
EXPANDED_BYTES = 1 << 28  # a compressed file may expand to this, or else to
EXPANSION = 200  # this many times its size


def check(count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,} is over the limit of {limit:,}. {advice}")
