"""What hutch adds to pytest, and what scenarios import. docs/testing.md describes it."""

from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
