"""The bsbfs command that pip installs. It is outside the package, whose import takes longer."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bsbstore", "bsbfs"), ["bsbfs", *sys.argv[1:]])
