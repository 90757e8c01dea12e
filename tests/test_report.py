import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import needs
from matplotlib.figure import Figure
from scenarios import interacting, on_disk

import picv

HOSTILE = {"rs1": "<script>document.title='run'</script>", "rs2": "=1+1", "rs10": "$\\frac{&amp;$"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("reports"), {}
    cohorts = []
    for seed in (1, 2):
        made = interacting(seed, n=1500)
        made.doses, made.covariates = (
            made.doses.rename(columns=HOSTILE),
            made.covariates.rename(columns={"age": "<img src=x>"}),
        )
        cohorts.append(on_disk(made, folder / f"cohort{seed}"))
    screens = [picv.screen(cohort, all_pairs=True, model="additive", cv_repeats=5) for cohort in cohorts]
    claims = screens[0].pairs.assign(**{"@note": "=HYPERLINK(1)"})
    found = {
        "screen": screens[0],
        "replicate": picv.replicate(cohorts[1], claims, cv_repeats=5),
        "meta": picv.meta(screens),
    }
    for name, result in found.items():
        result.write(folder / name)
    return folder, found, cohorts[0]


@pytest.mark.parametrize("command", ["screen", "replicate", "meta"])
def test_text_stays_text_and_no_sample_is_named(results, command):
    folder, found, _ = results
    for path in folder.glob(f"{command}.*"):
        assert "P00" not in "".join(part for part in path.read_text().split('"') if not part.startswith("data:"))
    cells = (folder / f"{command}.tsv").read_text().replace("\n", "\t").split("\t")
    assert "'=1+1" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert "<script>d" not in found[command]._repr_html_() and "&lt;script&gt;" in found[command]._repr_html_()
    assert list(picv.read_result(folder / command).pairs.snp2) == list(found[command].pairs.snp2)


@needs("chromium")
@pytest.mark.parametrize(("command", "images"), [("screen", 13), ("replicate", 13), ("meta", 7)])
def test_in_a_browser(results, command, images):
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright
    address, requests, errors = (results[0] / f"{command}.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 375, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(address)
        assert [url for url in requests if not url.startswith("data:")] == [address] and not errors
        assert page.title().endswith("picv") and all(name in page.inner_text("body") for name in HOSTILE.values())
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * images
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.locator("h2").first.inner_text() == {"replicate": "Verdicts", "meta": "Forest plots"}.get(
            command, "Samples and model"
        )
        assert "unrelated" in page.inner_text("#methods")
        headings = page.locator("#results th").all_inner_texts()
        for name, clicks, falling in (("beta", 1, False), ("p", 2, True)):
            for _ in range(clicks):
                page.locator("#results th").nth(headings.index(name)).click()
            values = list(
                map(float, page.locator(f"#results td:nth-child({headings.index(name) + 1})").all_inner_texts())
            )
            assert values == sorted(values, reverse=falling) and len(values) == 21
        browser.close()


def test_plots_are_figures_of_the_results(results):
    _, found, cohort = results
    a, b = HOSTILE["rs1"], HOSTILE["rs2"]
    plots = [
        picv.plot_qq(found["screen"]),
        picv.plot_interaction(cohort, a, b),
        picv.plot_cv(found["screen"]),
        picv.plot_forest(found["meta"]),
    ]
    assert all(isinstance(plot, Figure) and "<svg" in plot._repr_svg_() for plot in plots)
    assert list(plots[0].axes[0].lines[1].get_ydata()) == pytest.approx(
        sorted(found["screen"].pairs.log10p)[::-1], abs=1e-4
    )
    params = picv.fit_pair(cohort, a, b).interaction.params
    lines = [line.get_ydata() for line in plots[1].axes[0].lines[1:]]
    assert lines[1][1] - lines[1][0] - lines[0][1] + lines[0][0] == pytest.approx(
        params[f"{a}[het]:{b}[het]"], abs=1e-3
    )


def test_reports_of_odd_runs(people):
    cohort = people.cohort()
    picv.screen(cohort, all_pairs=True, max_p=1e-9, out="none")
    picv.screen(cohort, [("rs0", "rs1")], cv_repeats=1, out="one")
    picv.replicate(cohort, pd.DataFrame({"snp1": ["rs0", "x"], "snp2": "rs1"}), cv_repeats=0, out="claims")
    picv.screen(cohort, all_pairs=True, cv_repeats=0, out="one", no_report=True)
    assert sorted(path.stem for path in Path().glob("*.html")) == ["claims", "none"]
