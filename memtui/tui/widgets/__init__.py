"""Widgets that show what they are handed and know nothing of the engine."""
