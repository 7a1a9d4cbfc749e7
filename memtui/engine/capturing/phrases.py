"""The phrases with which a user saves a conversation."""

import re

SAVE_PHRASES = (
    "save context",
    "save conversation",
    "document this",
    "preserve context",
    "save session",
    "save this discussion",
)


def asks_to_save(prompt: str) -> bool:
    """The phrase must be the whole prompt, give or take a "please": "document this function" is not one."""
    words = re.sub(r"[,.!?\"']", " ", prompt.lower()).split() if len(prompt) < 200 else []
    return " ".join(word for word in words if word != "please") in SAVE_PHRASES
