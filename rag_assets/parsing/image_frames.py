"""Opens an image file, and gives its pages as a person would see them."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageOps, ImageStat, UnidentifiedImageError

from rag_assets.parsing.contract import UnreadableFileError
from rag_assets.parsing.page_limits import MOST_PAGES, MOST_PIXELS, bounded_zoom, check_page_count

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP")  # browsers save one under another's name
_LEGIBLE_SIDE = 2400  # pixels; Tesseract misreads the small letters of a smaller page
_MOST_ENLARGEMENT = 3
_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"RIFF")
_DAMAGED = "The image is cut off or damaged. Download or copy it again."
_TOO_LARGE = f"The image has more than the limit of {MOST_PIXELS:,} pixels. Scale it down, or split it."
_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101


class Frames:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._indexes: list[int] = []
        with self._decoding():
            self._file = Image.open(io.BytesIO(data), formats=_FORMATS)
            # The further frames of other formats are animation or previews.
            for index in range(2 * MOST_PAGES + 1 if self._file.format == "TIFF" else 1):
                try:
                    self._file.seek(index)
                except EOFError:
                    break
                if self._file.width * self._file.height > MOST_PIXELS:
                    raise UnreadableFileError(_TOO_LARGE)
                if not (index and getattr(self._file, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK):
                    self._indexes.append(index)
                check_page_count(len(self._indexes))

    def __len__(self) -> int:
        return len(self._indexes)

    def page(self, number: int, mode: str) -> tuple[Image.Image, float]:
        """The page at a bounded size, and by how much it was scaled for that."""
        with self._decoding():
            self._file.seek(self._indexes[number - 1])
            ImageOps.exif_transpose(self._file, in_place=True)
            image = _opaque(_eight_bit(self._file), mode)
        zoom = bounded_zoom(*image.size, 1)
        return resized(image, zoom), zoom

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                if self._data.startswith((b"II", b"MM")):
                    # Pillow only warns of a cut in a TIFF's list of pages, and then leaves the rest out.
                    warnings.filterwarnings("error", "(?i).*(corrupt exif|truncated file)")
                yield
        except Image.DecompressionBombError:
            raise UnreadableFileError(_TOO_LARGE) from None
        except (OSError, ValueError, SyntaxError, TypeError, KeyError, EOFError, UserWarning) as error:
            if self._data.startswith(_SIGNATURES) or not isinstance(error, UnidentifiedImageError):
                raise UnreadableFileError(_DAMAGED) from error
            raise UnreadableFileError(
                "The file is not a PNG, JPEG, TIFF, WebP or BMP image, despite its name. "
                "Give it the extension of its real format, or convert it."
            ) from error


def legible(image: Image.Image) -> tuple[Image.Image, float]:
    """Returns the image at a size that OCR can read, and by how much it was enlarged."""
    zoom = bounded_zoom(*image.size, min(max(_LEGIBLE_SIDE / max(image.size), 1), _MOST_ENLARGEMENT))
    return resized(image, zoom), zoom


def resized(image: Image.Image, zoom: float) -> Image.Image:
    size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
    return image.resize(size, Image.Resampling.LANCZOS)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip all but the darkest values to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.array(image, np.float32)
    values -= np.minimum(values.min(), 0)
    values *= 255 / (values.max() or 1)
    return Image.fromarray(values.astype(np.uint8))


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.mode == "LAB":
        image = image.getchannel("L")
    if not image.has_transparency_data:
        return image.convert(mode)
    image = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
    alpha, colours = image.getchannel("A"), image.convert(mode)
    shade = ImageStat.Stat(colours.convert("L"), alpha) if alpha.getbbox() else None
    is_white_ink = shade and shade.extrema[0][0] > 180
    return Image.composite(colours, Image.new(mode, image.size, "black" if is_white_ink else "white"), alpha)
