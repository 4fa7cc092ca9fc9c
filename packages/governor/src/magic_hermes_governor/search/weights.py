"""What each feature is worth. `tools/dev bench search --fit` fits them again."""

from __future__ import annotations

BY_WORDS = {
    "words": 5.5,
    "date": 4.2,
    "tool traffic": -2.2,
    "aside": -0.6,
    "speaker named": 2.8,
    "tells when": 2.4,
    "specific": 0.6,
    "about the listener": -0.8,
    "company": 1.7,
}
WITH_MEANING = {
    "words": 3.9,
    "date": 4.0,
    "tool traffic": 0.5,
    "aside": -0.8,
    "speaker named": 2.8,
    "tells when": 2.4,
    "specific": 0.6,
    "about the listener": -0.7,
    "company": 1.3,
    "meaning": 3.1,
    "meaning nearby": 5.3,
}
