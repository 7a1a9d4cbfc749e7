"""Measurements of quality, speed and scale. `docs/performance.md` gives the commands and the current figures."""
