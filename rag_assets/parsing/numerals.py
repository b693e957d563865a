"""Writes the number of a list's item in letters or Roman numerals."""

_ROMAN = "m cm d cd c xc l xl x ix v iv i"
_VALUES = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)


def numeral(number: int, first: str) -> str:
    """Returns the number in the series that starts with `first`: a, A, i or I. Any other is in digits."""
    if first.lower() not in ("a", "i") or not 0 < number < 4000:
        return str(number)
    text = ""
    if first.lower() == "i":
        for letters, value in zip(_ROMAN.split(), _VALUES, strict=True):
            count, number = divmod(number, value)
            text += letters * count
    while number:
        number, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) + text
    return text.upper() if first.isupper() else text
