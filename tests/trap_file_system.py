"""trap://PATH reads a local file, but some names make the process that reads them die or stall."""

import math
import os
import signal
import time
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem


class TrapFileSystem(LocalFileSystem):
    protocol = "trap"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("trap://"))

    def _open(self, path, *arguments, **options):
        """Each try leaves its process's id, and its parent's, in the folder `notes`."""
        name = Path(path).name
        note = Path(self.storage_options["notes"], name)
        with note.open("a") as lines:
            print(os.getpid(), os.getppid(), file=lines)
        if len(note.read_text().splitlines()) <= (1 if "once" in name else 2 if "twice" in name else math.inf):
            if "deadly" in name:
                os.kill(os.getpid(), signal.SIGKILL)
            if "stalls" in name:
                time.sleep(300)
        return super()._open(path, *arguments, **options)
