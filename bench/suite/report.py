"""The comparisons as JSON, and that as tables."""

import os
import re
import statistics
from pathlib import Path
from typing import Any

from .measure import Comparison, output

Json = dict[str, Any]


def describe_host(has_kvm: bool) -> Json:
    return {
        "processor": re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0],
        "cores": os.cpu_count(),
        "qemu": output(["qemu-system-x86_64", "--version"]).split()[3],
        "accelerator": "kvm" if has_kvm else "emulation",
        "load_before": round(os.getloadavg()[0], 2),
    }


def summarize(samples: list[float]) -> Json:
    """The spread is from the first to the third quartile."""
    low, median, high = statistics.quantiles(samples * 2, method="inclusive")
    figures = {"median": median, "low": low, "high": high}
    return {name: round(figure, 3) for name, figure in figures.items()} | {"samples": len(samples)}


def describe(comparison: Comparison) -> Json:
    row: Json = {"work": comparison.work, "baseline": comparison.baseline}
    row |= {"unit": comparison.unit, "target": comparison.target, "skipped": comparison.skipped}
    if comparison.skipped:
        return row
    return row | {
        "ours": summarize(comparison.ours),
        "theirs": summarize(comparison.theirs),
        "ratio": float(f"{comparison.ratio:.3g}"),
        "met": comparison.ratio <= comparison.target if comparison.target else None,
        "phases": {name: summarize(samples) for name, samples in comparison.phases.items()},
    }


def number(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 10 else f"{figure:.2g}"


def spread(summary: Json, unit: str) -> str:
    low, median, high = (number(summary[key]) for key in ("low", "median", "high"))
    return f"{median} {unit} ({low}–{high})"


def table(lines: list[list[str]]) -> str:
    """Markdown, aligned so that it reads in a terminal too."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines = [lines[0], ["-" * width for width in widths], *lines[1:]]
    padded = (map(str.ljust, line, widths) for line in lines)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in padded)


def ratios(rows: list[Json]) -> str:
    lines = [["work", "hutch", "baseline", "its cost", "ratio", "target"]]
    for row in rows:
        if row["skipped"]:
            lines.append([row["work"], "", row["baseline"], "", "", f"skipped: {row['skipped']}"])
            continue
        ours, theirs = (spread(row[side], row["unit"]) for side in ("ours", "theirs"))
        verdict = row["target"] and f"{row['target']:g}: {'met' if row['met'] else 'missed'}"
        lines.append(
            [row["work"], ours, row["baseline"], theirs, f"{row['ratio']:g}", verdict or ""]
        )
    return table(lines)


def phases(rows: list[Json]) -> list[str]:
    """One table for the rows that have the same phases."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for row in rows:
        if spans := row.get("phases"):
            medians = (f"{number(span['median'])} {row['unit']}" for span in spans.values())
            tables.setdefault(tuple(spans), [["phase", *spans]]).append([row["work"], *medians])
    return [table(lines) for lines in tables.values()]


def text(report: Json) -> str:
    host = report["host"]
    heading = (
        f"{host['cores']} cores of an {host['processor']}, QEMU {host['qemu']}, "
        f"under {host['accelerator']}. Medians, with the first and third quartile.\n"
    )
    return "\n".join([heading, ratios(report["comparisons"]), *phases(report["comparisons"])])
