"""The ratios that have a target, as bars from the baseline on a logarithmic scale."""

import math
from html import escape

from .report import Json

LABELS, PLOT, ROW, TOP = 590, 360, 26, 44  # pixels
LOWEST, HIGHEST = 0.004, 8
MARKS = [0.01, 0.1, 0.25, 1, 4]
COLOURS = {True: "#2a7f62", False: "#c8553d"}  # by whether the target is met


def position(ratio: float) -> int:
    share = math.log(min(max(ratio, LOWEST), HIGHEST) / LOWEST) / math.log(HIGHEST / LOWEST)
    return round(LABELS + PLOT * share)


def label(x: int, y: int, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def line(ratio: float, top: int, bottom: int, colour: str) -> str:
    return f'<path d="M{position(ratio)} {top}V{bottom}" stroke="{colour}" stroke-width="2"/>'


def bar(row: Json, top: int) -> list[str]:
    left, right = sorted([position(1), position(row["ratio"])])
    return [
        label(LABELS - 8, top + 17, f"{row['work']} : {row['baseline']}", "end"),
        f'<rect x="{left}" y="{top + 5}" width="{max(right - left, 2)}" height="16" '
        f'fill="{COLOURS[row["met"]]}"/>',
        line(row["target"], top + 2, top + 24, "#111"),
        label(LABELS + PLOT + 44, top + 17, f"{row['ratio']:g}", "end"),
    ]


def svg(report: Json) -> str:
    rows = [row for row in report["comparisons"] if row["target"] and not row["skipped"]]
    width, height = LABELS + PLOT + 56, TOP + ROW * len(rows) + 8
    title = f"hutch's cost over the baseline's, under {report['host']['accelerator']}."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(width // 2, 16, f"{title} Left is better; a black mark is the target."),
    ]
    for mark in MARKS:
        parts += [line(mark, TOP, height - 8, "#eee"), label(position(mark), TOP - 6, f"{mark:g}")]
    for place, row in enumerate(rows):
        parts += bar(row, TOP + ROW * place)
    return "\n".join([*parts, "</svg>", ""])
