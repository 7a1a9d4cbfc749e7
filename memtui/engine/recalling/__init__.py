"""What an agent may see, and what it is given. Start at `Gate` and `Recall`.

>>> print(Recall(Gate(library)).for_prompt("why are webhooks retried?").text)
"""

from memtui.engine.recalling.briefing import Briefing, Recalled
from memtui.engine.recalling.gate import Gate, View
from memtui.engine.recalling.recall import Recall

__all__ = ["Briefing", "Gate", "Recall", "Recalled", "View"]
