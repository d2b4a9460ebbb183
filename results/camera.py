"""Sum up the sweeps of `make camera`: what filter shape gains in blurred and noisy scenes."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from gauss_cli.report.published import published

RESULTS = Path(__file__).parent
SCENES = {"photos": "scikit-image's photographs", "vanhateren": "van Hateren's scenes"}
SETTING = ["images.blur", "images.noise"]
PAPER = published("sinz-bethge-2008")
MARKERS = "osD^v"


def sweep_of(folder: Path) -> pd.DataFrame:
    """For each setting: HAD − PIX in bits, and the percentage of cICA's saving that cHAD lacks."""
    rows = pd.read_csv(folder / "tables/all.csv").set_index(SETTING)
    return pd.DataFrame(
        {
            "HAD − PIX": rows[rows.model == "HAD"].diff_pix,
            "HAD, %": rows[rows.model == "HAD"].percent,
            "ICA, %": rows[rows.model == "ICA"].percent,
            "gain, %": 100 - rows[rows.model == "cHAD"].percent,
        }
    )


def draw(sweeps: dict[str, pd.DataFrame]) -> plt.Figure:
    """The gain from filter shape against HAD − PIX: a line for each level of noise."""
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
    paper = PAPER["diff_pix"]["HAD"][0], 100 - PAPER["percent"]["cHAD"][0]
    for panel, (name, sweep) in zip(panels, sweeps.items(), strict=True):
        for marker, (noise, line) in zip(MARKERS, sweep.groupby("images.noise"), strict=False):
            panel.plot(line["HAD − PIX"], line["gain, %"], marker=marker, label=f"noise {noise:g}")
            for (blur, _), row in line.iterrows():
                point = row["HAD − PIX"], row["gain, %"]
                panel.annotate(f"{blur:g}", point, (5, -7), textcoords="offset points", size=7)
        panel.plot(*paper, "k*", markersize=13, label="The paper (published)")
        panel.axhline(2, color="grey", linestyle=":", label="The paper's claim: under 2%")
        panel.set(
            title=SCENES[name], xlabel="HAD − PIX, in bits. Points are labelled by their blur."
        )
    panels[0].set(
        ylabel="Gain from filter shape, in %",
        ylim=(0, 1.1 * max(s["gain, %"].max() for s in sweeps.values())),
    )
    panels[1].legend(fontsize=8)
    return figure


if __name__ == "__main__":
    found = {name: sweep_of(RESULTS / f"camera-{name}") for name in SCENES}
    print(pd.concat(found, axis=1).round(2).to_string())
    draw(found).savefig(RESULTS / "camera.png", dpi=110)
    print(f"The figure is {RESULTS / 'camera.png'}")
