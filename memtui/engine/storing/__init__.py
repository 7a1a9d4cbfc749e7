"""The databases and objects in `.memtui/`, and keeping the index equal to the files."""
