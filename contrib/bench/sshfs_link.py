"""In place of ssh, for sshfs: an SFTP server on this machine that is half a millisecond away.

It talks through pipes. If SSHFS_LOG names a file, each request adds a line with its kind.
"""

import os
import subprocess
import time

DELAY_S = 0.0005
NAMES = """open close read write lstat fstat setstat fsetstat opendir readdir remove mkdir rmdir
    realpath stat rename readlink symlink"""
KINDS = dict(enumerate(NAMES.split(), start=3))
EXTENDED = 200


def take_requests(stream: bytearray) -> list[str]:
    """Removes the whole packets, each of which is a length and then a kind."""
    kinds = []
    while len(stream) >= (end := 4 + int.from_bytes(stream[:4], "big")):
        if stream[4] == EXTENDED:
            kinds.append(stream[13:end].split(b"@")[0].decode(errors="replace"))
        else:
            kinds.append(KINDS.get(stream[4], "init"))
        del stream[:end]
    return kinds


def main() -> None:
    stream = bytearray()
    with (
        open(os.environ.get("SSHFS_LOG", os.devnull), "a", buffering=1) as log,
        subprocess.Popen(["/usr/lib/openssh/sftp-server"], stdin=subprocess.PIPE) as server,
    ):
        assert server.stdin
        while data := os.read(0, 1 << 20):
            time.sleep(DELAY_S)
            stream += data
            log.write("".join(f"{kind}\n" for kind in take_requests(stream)))
            server.stdin.write(data)
            server.stdin.flush()


if __name__ == "__main__":
    main()
