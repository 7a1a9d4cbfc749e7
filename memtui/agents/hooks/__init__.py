"""The hook that agent clients call at each event."""
