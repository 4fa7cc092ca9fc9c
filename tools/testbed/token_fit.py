"""Measure the token estimate against o200k, or fit its weights anew.

    python -m testbed.token_fit FOLDER [--fit]

FOLDER has a subfolder of text files for each kind. Needs bpe-openai, and scipy to fit.
"""

from __future__ import annotations

import argparse
from importlib import import_module
from pathlib import Path
from statistics import median

from magic_hermes_governor import tokens

Sample = tuple[str, int]
_LEAST = {"a": 0.04, "A": 0.1, "p": 0.25, "n": 0.4, " d": 1.0}  # or odd text could count as free


def fit(samples: list[Sample]) -> None:
    """Least squares of the relative error. The estimate is linear in each weight."""
    groups = [*tokens.ASCII_WEIGHTS.values(), *tokens.SCRIPT_WEIGHTS.values()]
    places = [(group, pattern) for group in groups for pattern in group]
    for group, pattern in places:
        group[pattern] = 0
    fixed = [tokens.weigh(text) / real for text, real in samples]
    columns = []
    for group, pattern in places:
        group[pattern] = 1
        shares = (tokens.weigh(text) / real for text, real in samples)
        columns.append([share - base for share, base in zip(shares, fixed, strict=True)])
        group[pattern] = 0
    bounds = [_LEAST.get(pattern, 0) for _, pattern in places], 5
    solve = import_module("scipy.optimize").lsq_linear
    weights = solve(list(zip(*columns, strict=True)), [1 - base for base in fixed], bounds).x
    for (group, pattern), weight in zip(places, weights, strict=True):
        group[pattern] = round(float(weight), 2)
    print(*groups, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fit", action="store_true", help="fit on half, measure on the rest")
    arguments = parser.parse_args()
    encode = import_module("bpe_openai").get_encoding("o200k_base").encode
    kinds = {}
    for folder in sorted(arguments.folder.iterdir()):
        texts = [path.read_text("utf-8") for path in sorted(folder.iterdir())]
        kinds[folder.name] = [(text, len(encode(text))) for text in texts]
    if arguments.fit:
        fit([sample for samples in kinds.values() for sample in samples[::2]])
        kinds = {kind: samples[1::2] for kind, samples in kinds.items()}
    for kind, samples in kinds.items():
        ratios = [real / tokens.text_tokens(text) for text, real in samples]
        print(f"{kind:12} {median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})")


if __name__ == "__main__":
    main()
