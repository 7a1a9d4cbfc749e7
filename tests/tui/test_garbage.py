import subprocess
import sys

SCRIPT = """
import gc
from memtui.tui import garbage

full = []
gc.callbacks.append(lambda phase, info: phase == "stop" and info["generation"] == 2 and full.append(1))
garbage.hold_off()
garbage.collect_only_the_young()
kept = [[] for _ in range(500_000)]
print(gc.isenabled(), len(full))
garbage.collect_the_old()
garbage.collect_the_old()
print(len(full))
"""


def test_a_full_collection_waits_until_it_is_asked_for_and_worth_it():
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["True", "0", "1"]
