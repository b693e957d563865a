"""Times an idle run and a one-file edit against a full build of a folder of text files."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from statistics import median

from running import data_set, rag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as name:
        docs, store = Path(name, "docs"), Path(name, "store")
        shutil.copytree(data_set(parser.parse_args().data, Path(name))[0], docs, copy_function=shutil.copyfile)
        full = rag("index", docs, store=store)
        idle = median(rag("index", store=store).seconds for _ in range(3))
        edits = []
        for path in sorted(docs.iterdir())[:3]:
            path.write_text(f"{path.read_text()} One more sentence.")
            edits.append(rag("index", store=store).seconds)
    seconds = {"full": full.seconds, "idle": idle, "edit": median(edits)}
    print(
        json.dumps(
            {
                kind: {"seconds": round(value, 1), "share": round(value / full.seconds, 3)}
                for kind, value in seconds.items()
            }
        )
    )


if __name__ == "__main__":
    main()
