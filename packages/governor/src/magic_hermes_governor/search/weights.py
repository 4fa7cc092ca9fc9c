"""What each feature is worth. `tools/dev bench search --fit` prints these."""

from __future__ import annotations

BY_WORDS = {
    "words": 3.9,
    "tool": -2.0,
    "aside": -0.7,
    "speaker named": 2.2,
    "tells when": 2.0,
    "specific": 0.5,
    "about the listener": -0.8,
    "likeness": 3.8,
}
WITH_MEANING = {**BY_WORDS, "words": 2.8, "meaning": 4.5, "meaning nearby": 5.0, "likeness": 0.0}
