"""Where memory files live."""
