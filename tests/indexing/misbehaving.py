"""A format whose parser does what the file tells it to. Worker processes import it from here."""

import os
import signal
import time

from rag_assets.parsing.formats import Format
from rag_assets.parsing.text import plain_text


class Misbehaving(Format):
    def parse(self, data, options):
        if data == b"crash" and not os.environ.get("MENDED"):
            os.kill(os.getpid(), signal.SIGKILL)
        if data == b"hang" and not os.environ.get("MENDED"):
            time.sleep(600)
        if data == b"swell":
            bytearray(20 * 1024**3)
        return plain_text.parse(data, options)
