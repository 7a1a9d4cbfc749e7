"""When garbage is collected. A full collection stops every thread for a tenth of a second, so it waits for a lull."""

import gc

#: How long no key must have been pressed.
LULL_SECONDS = 5.0

# Counted, as Python does, in collections of the middle generation since the last full one.
_WORTH_COLLECTING, _OVERDUE = 10, 100


def hold_off() -> None:
    """Stop collecting during start-up, which makes no garbage."""
    gc.disable()


def resume() -> None:
    """Collect young objects again. It does nothing unless `hold_off` was called, as in a test."""
    if not gc.isenabled():
        gc.freeze()
        gc.set_threshold(6000, 1, _OVERDUE)  # a frame makes a few thousand objects, which the next one frees
        gc.enable()


def collect_if_due() -> None:
    if gc.get_count()[2] >= _WORTH_COLLECTING:
        gc.collect()
