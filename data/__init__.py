"""The synthetic sample, which installs with the package so that the notebooks run anywhere."""

from pathlib import Path

SAMPLE = Path(__file__).with_name("sample")
LABELS = Path(__file__).with_name("labels.jsonl")
