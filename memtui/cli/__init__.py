"""The command line. Each command is a module function over the engine; `commands.py` lists them."""
