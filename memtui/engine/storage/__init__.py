"""The databases and objects in `.memtui/`, and their recovery copy."""
