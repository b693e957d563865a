"""Takes a reasoning model's thoughts out of its reply, for servers that leave them in the text."""

import re

_OPENINGS = ("<think>", "<thinking>")
_OPENED = re.compile(r"\s*<think(?:ing)?>(?:.*?</think(?:ing)?>|.*)", re.DOTALL)
_OPENED_BY_THE_PROMPT = re.compile(r"(?:(?!<think>).)*?(?<!`)</think>", re.DOTALL)


def spoken_so_far(received: str) -> str:
    """Returns the part of a reply in progress that is known not to be thought. Later text only adds to it."""
    if any(opening.startswith(received.lstrip()) for opening in _OPENINGS):
        return ""
    thought = _OPENED.match(received)
    return received[thought.end() if thought else 0 :].lstrip()


def spoken(reply: str) -> str:
    """Returns a whole reply without its thoughts. Some chat templates open the tag themselves."""
    thought = _OPENED.match(reply) or _OPENED_BY_THE_PROMPT.match(reply)
    return reply[thought.end() if thought else 0 :].lstrip()
