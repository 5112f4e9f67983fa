"""Draws the README's picture, docs/images/overview.png, with polysim's own plots."""

import io

from matplotlib.figure import Figure
from PIL import Image

import polysim
from polysim import plots, templates
from reporting import DOCS

STYRENE, ISOPRENE = "*CC(*)c1ccccc1", "*CC(C)=CC*"
HEIGHT = 330  # pixels


def _block_copolymer(**shape: object) -> polysim.Graphs:
    recipe = templates.living([STYRENE, ISOPRENE], sequence="block", chains=2000, **shape)
    return polysim.simulate(recipe, seed=1).graphs


def _drawing(title: str, graph: polysim.Graph) -> Figure:
    figure = plots.molecule(graph)
    figure.set_size_inches(4.4, 5)
    (axes,) = figure.axes
    axes.get_legend().remove()
    axes.set_title(title, fontsize=24)
    return figure


def _image(figure: Figure) -> Image.Image:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=HEIGHT / figure.get_figheight())
    return Image.open(file)


def main() -> None:
    linear = _block_copolymer(length=80)
    star = _block_copolymer(architecture="star", arms=6, length=160)
    brush = _block_copolymer(architecture="comb", grafting=1, length=500, composition=0.07)
    network = polysim.simulate(polysim.Recipe.load("network").scaled(0.04), seed=1).graphs

    masses = plots.mass_distribution({"linear": linear, "star": star, "brush": brush})
    masses.set_size_inches(3.4, 2.6)
    masses.legends.clear()
    (axes,) = masses.axes
    axes.set_title("Mass distributions", fontsize=12.5)
    axes.set_yticks([])
    for curve, name in zip(axes.lines, ("linear", "star", "brush"), strict=True):
        x, y = curve.get_data()
        axes.text(x[y.argmax()], 1.02 * y.max(), name, ha="center", color=curve.get_color())
    axes.set_ylim(0, 1.08 * axes.get_ylim()[1])

    figures = [
        _drawing("Block copolymer", linear[0]),
        _drawing("Star", star[0]),
        _drawing("Bottlebrush", brush[0]),
        _drawing("Gel", network[network.is_gel][0]),
        masses,
    ]
    panels = [_image(figure) for figure in figures]
    strip, left = Image.new("RGB", (sum(panel.width for panel in panels), HEIGHT)), 0
    for panel in panels:
        strip.paste(panel, (left, 0))
        left += panel.width
    strip.quantize(128).save(DOCS / "images/overview.png", optimize=True)


if __name__ == "__main__":
    main()
