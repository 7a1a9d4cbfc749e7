"""Find, read, hand over and prune the Markdown memories of AI coding agents.

The Python API is `memtui.engine`; start at its `Library`.
"""

__version__ = "0.1.0"
