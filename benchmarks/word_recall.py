"""Measures how many of the words in a reference text each parser finds.

    python benchmarks/word_recall.py FOLDER [--format docx]... [--missing]

FOLDER holds documents/NAME and, for those with a reference, groundtruth/NAME.md.
"""

import argparse
import html
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from rag_assets.parsing.contract import ParseOptions, UnreadableFileError
from rag_assets.parsing.formats import format_of

# Markdown's own markup: comments, pictures' placeholders and the addresses of links.
_MARKUP = re.compile(r"<!--.*?-->|(?<=\])\((?:[^()\s]|\([^()\s]*\))*\)", re.DOTALL)


def words(text: str) -> Counter[str]:
    plain = unicodedata.normalize("NFKC", html.unescape(_MARKUP.sub(" ", text)))
    return Counter(re.findall(r"[^\W_]+", plain.casefold()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--format", action="append", help="only this format; may be repeated")
    parser.add_argument("--missing", action="store_true", help="show the words missed most often in each file")
    arguments = parser.parse_args()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for path in sorted((arguments.folder / "documents").iterdir()):
        kind = format_of(path.name)
        if arguments.format and (kind is None or kind.name not in arguments.format):
            continue
        if kind is None:
            print(f"{path.name}: not supported")
            continue
        try:
            found = words(kind.parse(path.read_bytes(), ParseOptions()).text)
        except UnreadableFileError as error:
            print(f"{path.name}: {error}")
            found = Counter()
        reference = arguments.folder / "groundtruth" / f"{path.name}.md"
        if reference.exists() and (wanted := words(reference.read_text(encoding="utf-8"))):
            totals[kind.name].update(
                files=1,
                words=wanted.total(),
                found=(wanted & found).total(),
                distinct=len(wanted),
                distinct_found=len(wanted.keys() & found.keys()),
            )
            if arguments.missing and (missed := wanted - found):
                print(f"{path.name}: {missed.total()} of {wanted.total()} missed, {dict(missed.most_common(12))}")
    print(f"{'format':10}{'files':>6}{'words':>9}{'recall':>9}{'of distinct words':>19}")
    for name, total in sorted(totals.items()):
        recall, distinct = total["found"] / total["words"], total["distinct_found"] / total["distinct"]
        print(f"{name:10}{total['files']:6}{total['words']:9,}{recall:9.2%}{distinct:19.2%}")


if __name__ == "__main__":
    main()
