"""A line chart as SVG: it needs no Hangul font on the machine, follows the theme and draws in a millisecond."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from haru_lib.views.markup import join, tag

_WIDTH, _HEIGHT = 480, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 46, 12, 38


@dataclass(frozen=True)
class Line:
    name: str
    values: Sequence[float | None]  # one for each turn; None is drawn as a cross
    color: str = "blue"  # blue, orange, green, violet, red or grey
    dashed: bool = False


def line_chart(lines: Sequence[Line], x_label: str = "턴") -> Markup:
    count = max((len(line.values) for line in lines), default=0)
    step = _round_step(max((value or 0 for line in lines for value in line.values), default=0) / 4)

    def x(index: int) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * (index + 0.3) / max(count - 0.7, 0.6)

    def y(value: float) -> float:
        return _HEIGHT - _BOTTOM - (_HEIGHT - _TOP - _BOTTOM) * value / (4 * step)

    marks = [_text((_LEFT + _WIDTH - _RIGHT) / 2, _HEIGHT - 3, x_label)]
    for tick in range(5):
        rule = Markup('<path d="M{} {:.1f}H{}" stroke="var(--line)"/>').format(_LEFT, y(tick * step), _WIDTH - _RIGHT)
        marks += [rule, _text(_LEFT - 6, y(tick * step) + 4, f"{tick * step:,.10g}", "end")]
    marks += [_text(x(index), _HEIGHT - _BOTTOM + 16, index + 1) for index in range(0, count, count // 16 + 1)]
    for line in lines:
        points = [(x(index), y(value)) for index, value in enumerate(line.values) if value is not None]
        marks.append(_stroke(line, points))
        marks += [_text(x(index), y(0) - 5, "✕") for index, value in enumerate(line.values) if value is None]
    names = ", ".join(line.name for line in lines)
    svg = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return tag("div", "chart", svg.format(_WIDTH, _HEIGHT, names, join(marks)), *map(_legend, lines))


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least)) if least > 0 else 1
    return next(factor * power for factor in (1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10) if factor * power >= least)


def _stroke(line: Line, points: list[tuple[float, float]]) -> Markup:
    path = Markup('<polyline points="{}" fill="none" stroke="var(--{})" stroke-width="2.5" stroke-dasharray="{}"/>')
    dot = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="var(--{})"/>')
    dots = [dot.format(x, y, line.color) for x, y in points if len(points) <= 16]
    return path.format(
        " ".join(f"{x:.1f},{y:.1f}" for x, y in points), line.color, "5 4" if line.dashed else ""
    ) + join(dots)


def _text(x: float, y: float, text: object, anchor: str = "middle") -> Markup:
    return Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>').format(x, y, anchor, text)


def _legend(line: Line) -> Markup:
    key = Markup('<b style="color: var(--{})">{}</b>').format(line.color, "╍╍" if line.dashed else "━━")
    return tag("span", "soft", key, " ", line.name, "\N{EM SPACE}")
