import subprocess
import sys

SCRIPT = """
import gc
from memtui.tui.core import gc_tuning

full = []
gc.callbacks.append(lambda phase, info: phase == "stop" and info["generation"] == 2 and full.append(1))
gc_tuning.hold_off()
gc_tuning.resume()
kept = [[] for _ in range(500_000)]
print(gc.isenabled(), len(full))
gc_tuning.collect_if_due()
gc_tuning.collect_if_due()
print(len(full))
"""


def test_a_full_collection_waits_until_it_is_asked_for_and_worth_it():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["True", "0", "1"]
