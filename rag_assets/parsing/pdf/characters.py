"""Cleans the characters of a text layer, and tells scripts and punctuation apart."""

import re
import unicodedata

SOFT_HYPHEN = "\xad"
UNKNOWN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ue000-\uf8ff\ufffd-\uffff]")
UNSPACED_SCRIPT = re.compile("[\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff]")
BULLETS = "•◦▪▫■□●○‣⁃∙·♦◆❖➢►▶✓✔"

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]|\xad(?!\\s*$)")
_SYMBOL_FONT_BULLET = re.compile("^\\s*[\uf000-\uf0ff](?![\uf000-\uf0ff])")
_LIGATURES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_LOOSE_ACCENT = re.compile("(¨|´)([aeiouAEIOUı])")  # TeX prints the accent, then the letter under it
_SENTENCE_END = re.compile(r"[.!?:。！？：؟][\"'”’)\]」]*$")


def clean(text: str) -> str:
    """Unknown characters become U+FFFD. A soft hyphen stays only at the end, where it marks a broken word."""
    if text.isascii() and text.isprintable():
        return text
    text = _SYMBOL_FONT_BULLET.sub("• ", _INVISIBLE.sub("", text))
    text = _LIGATURES.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _LOOSE_ACCENT.sub(lambda m: m[2].replace("ı", "i") + ("\u0308" if m[1] == "¨" else "\u0301"), text)
    return unicodedata.normalize("NFC", UNKNOWN.sub("\ufffd", re.sub(r"\s", " ", text)))


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-5:]))
