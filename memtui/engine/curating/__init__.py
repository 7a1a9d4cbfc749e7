"""Every change to a memory, all through one journal."""
