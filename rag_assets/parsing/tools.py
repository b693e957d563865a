"""Whether a tool that a parsed document awaits is on this machine."""

import shutil


def is_available(tool: str) -> bool:
    return shutil.which(tool) is not None
