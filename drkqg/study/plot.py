"""Each system's mean and interval on each scale, as an SVG that takes the text colour of the page around it."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from drkqg.study.report import SystemScores
from drkqg.study.scales import SCALES

COLOURS = ("#0d9488", "#d97706", "#6366f1", "#db2777", "#65a30d", "#0284c7")
WIDTH, LEFT, RIGHT = 760, 130, 560
ROW, GAP, AXIS = 18, 16, 24


def plot(systems: Sequence[SystemScores]) -> str:
    band = ROW * len(systems) + GAP
    bottom = band * len(SCALES)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {bottom + AXIS}", role="img")
    SubElement(svg, "title").text = "Mean scores with 95% intervals"
    canvas = _add(svg, "g", font_family="sans-serif", font_size=12, fill="currentColor")
    for tick in (0, 0.25, 0.5, 0.75, 1):
        _add(canvas, "path", d=f"M{_x(tick)} 0V{bottom}", stroke="currentColor", opacity=0.15)
        _add(canvas, "text", x=_x(tick), y=bottom + 16, text_anchor="middle", opacity=0.7).text = str(tick)
    for index, (name, scale) in enumerate(SCALES.items()):
        top = band * index
        _add(canvas, "path", d=f"M0 {top + band}H{WIDTH}", stroke="currentColor", opacity=0.15)
        _add(canvas, "text", x=0, y=top + band / 2 + 4, font_weight=600).text = scale.title
        for row, system in enumerate(systems):
            score, y = system.scores[name], top + GAP / 2 + ROW * (row + 0.5)
            colour = COLOURS[row % len(COLOURS)]
            if score.low is not None and score.high is not None:
                _add(canvas, "path", d=f"M{_x(score.low)} {y}H{_x(score.high)}", stroke=colour, stroke_width=2)
            _add(canvas, "circle", cx=_x(score.mean), cy=y, r=4.5, fill=colour)
            _add(canvas, "text", x=RIGHT + 18, y=y + 4, fill=colour).text = f"{score.mean:.2f} {system.system}"
    return tostring(svg, encoding="unicode")


def _x(score: float) -> float:
    return round(LEFT + score * (RIGHT - LEFT), 1)


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
