"""Memories that arrive by themselves: saved conversations, and observations from an agent's tool results."""

from memtui.engine.capturing.promoting import can_promote, promote

__all__ = ["can_promote", "promote"]
