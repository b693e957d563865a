"""Indexes a project, and stops its own process just before the first call of the named function."""

import os
import pkgutil
import signal
import sys

from rag_runtime import RagError
from tests.project import Project

if __name__ == "__main__":
    root, store, target = sys.argv[1:]
    owner_name, _, name = target.rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    function = getattr(owner, name)

    def paused(*arguments, **options):
        setattr(owner, name, function)
        os.kill(os.getpid(), signal.SIGSTOP)
        return function(*arguments, **options)

    setattr(owner, name, paused)
    try:
        Project(root, store).index()
    except RagError as error:
        sys.exit(str(error))
