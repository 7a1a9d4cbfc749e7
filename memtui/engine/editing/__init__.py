"""Saving and changing memories."""
