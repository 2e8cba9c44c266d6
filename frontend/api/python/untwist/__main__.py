"""The `untwist` command."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # Python's handlers would wait for the command to end.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    return _core.run_command([os.fsencode(word) for word in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
