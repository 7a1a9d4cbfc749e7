"""Add memtui to a project's agent config, or take it out."""
