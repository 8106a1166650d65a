"""The comparisons as JSON, and that as tables."""

import os
import re
import statistics
from pathlib import Path
from typing import Any

from .measure import Comparison, output

Json = dict[str, Any]


def describe_host() -> Json:
    return {
        "processor": re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0],
        "cores": os.cpu_count(),
        "qemu": output(["qemu-system-x86_64", "--version"]).split()[3],
        "load_before": round(os.getloadavg()[0], 2),
    }


def summarize(samples: list[float]) -> Json:
    """The spread is from the first to the third quartile."""
    low, median, high = statistics.quantiles(samples * 2, method="inclusive")
    figures = {"least": min(samples), "median": median, "low": low, "high": high}
    return {name: round(figure, 3) for name, figure in figures.items()} | {"samples": len(samples)}


def describe(comparison: Comparison) -> Json:
    row: Json = {"work": comparison.work, "baseline": comparison.baseline}
    row |= {"unit": comparison.unit, "skipped": comparison.skipped}
    if comparison.skipped:
        return row
    ours, theirs = summarize(comparison.ours), summarize(comparison.theirs)
    sides = comparison.work, comparison.baseline
    return row | {
        "ours": ours,
        "theirs": theirs,
        "ratio": float(f"{ours['median'] / theirs['median']:.3g}"),
        "ratio_of_least": float(f"{ours['least'] / theirs['least']:.3g}"),
        "counts": {side: counts for side in sides if (counts := comparison.counts.get(side))},
        "parts": {name: summarize(samples) for name, samples in comparison.parts.items()},
        "remark": comparison.remark,
    }


def number(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 10 else f"{figure:.2g}"


def spread(summary: Json, unit: str) -> str:
    low, median, high = (number(summary[key]) for key in ("low", "median", "high"))
    return f"{median} {unit}" + (f" ({low}–{high})" if summary["samples"] > 1 else "")


def table(lines: list[list[str]]) -> str:
    """Markdown, aligned so that it reads in a terminal too."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines = [lines[0], ["-" * width for width in widths], *lines[1:]]
    padded = (map(str.ljust, line, widths) for line in lines)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in padded)


def ratios(rows: list[Json]) -> str:
    lines = [["work", "hutch", "baseline", "its cost", "ratio", "the least of each"]]
    for row in rows:
        if row["skipped"]:
            lines.append([row["work"], "", row["baseline"], "", "", f"skipped: {row['skipped']}"])
            continue
        ours, theirs = (spread(row[side], row["unit"]) for side in ("ours", "theirs"))
        least = " / ".join(number(row[side]["least"]) for side in ("ours", "theirs"))
        least += f" = {row['ratio_of_least']:g}"
        lines.append([row["work"], ours, row["baseline"], theirs, f"{row['ratio']:g}", least])
    return table(lines)


def counts(rows: list[Json]) -> list[str]:
    found = {side: counts for row in rows for side, counts in row.get("counts", {}).items()}
    lines = [[side, *(f"{n:,}" for n in counts.values())] for side, counts in found.items()]
    return [table([["once", *next(iter(found.values()))], *lines])] if found else []


def parts(rows: list[Json]) -> list[str]:
    """One table for the rows that have the same parts."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for row in rows:
        if spans := row.get("parts"):
            medians = (f"{number(span['median'])} {row['unit']}" for span in spans.values())
            tables.setdefault(tuple(spans), [["part", *spans]]).append([row["work"], *medians])
    return [table(lines) for lines in tables.values()]


def text(name: str, group: Json, host: Json) -> str:
    heading = (
        f"{name}: {host['cores']} cores of an {host['processor']}, QEMU {host['qemu']}, guests "
        f"under {group['accelerator']}. Medians, with the first and third quartile.\n"
    )
    rows = group["rows"]
    remarks = [f"{row['remark']}\n" for row in rows if row.get("remark")]
    return "\n".join([heading, ratios(rows), *counts(rows), *parts(rows), *remarks])
