"""From memories and text to what is drawn."""
