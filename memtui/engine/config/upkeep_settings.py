"""Settings for the maintenance that runs by itself."""

from dataclasses import dataclass


@dataclass
class MaintenanceSettings:
    at_session_end: bool = True
