"""Settings for what agents see, and for what is captured from their work."""

from dataclasses import dataclass

from memtui.engine.config.rules import fraction, user_only


@dataclass
class AgentSettings:
    allow_private: bool = user_only(False)
    allow_secret: bool = user_only(False)


@dataclass
class CaptureSettings:
    memorability: float = fraction(0.3)
