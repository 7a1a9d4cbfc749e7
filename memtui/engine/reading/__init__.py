"""From files on disk to parsed memories. Nothing here writes."""
