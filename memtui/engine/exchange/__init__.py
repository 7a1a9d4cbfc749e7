"""Bring in other programs' databases, and carry a project's memories between machines."""

from memtui.engine.exchange.exporting import ExportReport, export_to
from memtui.engine.exchange.importing import import_from
from memtui.engine.exchange.intake import ImportReport, Remark

__all__ = ["ExportReport", "ImportReport", "Remark", "export_to", "import_from"]
