"""Random sequences of calls on a mount, against a plain model of what must then be stored.

    staging_model.py NETWORK MOUNT FIRST_SEED COUNT

What is stored is asked of the engine, in a process that shares no descriptor with the writers."""

import collections
import contextlib
import errno
import fcntl
import os
import random
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from engine.driver import READ_ONLY, Engine

CHUNK_SIZE = 100
CELLS = "placement/cell/cells.csv"
LINKS = "connectivity/links/connections.csv"
TARGETS = 120  # cells for connections, in two chunks


def outcome(call, *arguments):
    """0, or the errno."""
    try:
        call(*arguments)
    except OSError as error:
        return error.errno
    return 0


def close_a_copy(fd):
    os.close(os.dup(fd))


def in_child(work):
    """The child inherits every descriptor, and closes them all as it ends."""
    if not (child := os.fork()):
        os._exit(outcome(work))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@contextlib.contextmanager
def busy(network):
    with open(network) as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


class Sequence:
    def __init__(self, engine, mount, choose):
        self.engine, self.mount, self.choose = engine, mount, choose
        self.descriptors, self.log = [], []

    def run(self):
        for _ in range(self.choose.randrange(3, 12)):
            name = self.choose.choice(self.STEPS) if self.descriptors else "open"
            self.log.append(name)
            getattr(self, name)()
        self.finish()


class Files(Sequence):
    """Every call is also made in a plain directory."""

    STEPS = (
        *("open", "open", "write", "write", "write", "patch", "truncate", "dup", "close", "close"),
        *("fsync", "rename", "unlink", "fork", "blocked"),
    )

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.folders = [self.mount / "files", Path(tempfile.mkdtemp())]

    def both(self, call, pairs):
        ours, plain = (outcome(call, item) for item in pairs)
        assert ours == plain, f"errno {ours}, not {plain}"
        return ours == 0

    def name(self):
        name = self.choose.choice("abc")
        return [folder / name for folder in self.folders]

    def data(self):
        return self.choose.randbytes(self.choose.choice([1, 9, 5000]))

    def is_stored(self, plain_fd):
        for path in self.folders[1].iterdir():
            if os.path.samestat(path.stat(), os.fstat(plain_fd)):
                return (
                    self.engine.file_has(name=path.name)
                    and self.engine.content(path.name) == path.read_bytes()
                )
        return True  # it has been removed

    def open(self):
        flags = self.choose.choice([os.O_WRONLY, os.O_RDWR]) | os.O_CREAT
        for flag in (os.O_APPEND, os.O_TRUNC, os.O_SYNC):
            flags |= flag if self.choose.random() < 0.25 else 0
        self.descriptors.append([os.open(path, flags, 0o644) for path in self.name()])

    def write(self):
        pair, data = self.choose.choice(self.descriptors), self.data()
        self.both(lambda fd: os.write(fd, data), pair)
        assert not fcntl.fcntl(pair[1], fcntl.F_GETFL) & os.O_SYNC or self.is_stored(pair[1])

    def patch(self):
        offset, data = self.choose.choice([0, 3, 6000]), self.data()
        self.both(lambda fd: os.pwrite(fd, data, offset), self.choose.choice(self.descriptors))

    def truncate(self):
        size = self.choose.choice([0, 0, 4, 7000])
        self.both(lambda fd: os.ftruncate(fd, size), self.choose.choice(self.descriptors))

    def dup(self):
        self.descriptors.append([os.dup(fd) for fd in self.choose.choice(self.descriptors)])

    def close(self):
        ours, plain = self.descriptors.pop(self.choose.randrange(len(self.descriptors)))
        os.close(ours)
        assert self.is_stored(plain)
        os.close(plain)

    def fsync(self):
        ours, plain = self.choose.choice(self.descriptors)
        os.fsync(ours)
        assert self.is_stored(plain)

    def rename(self):
        self.both(lambda paths: os.rename(*paths), zip(self.name(), self.name(), strict=True))

    def unlink(self):
        self.both(os.unlink, self.name())

    def fork(self):
        pair, data = self.choose.choice(self.descriptors), self.data()
        assert in_child(lambda: [(os.write(fd, data), os.close(fd)) for fd in pair]) == 0
        assert self.is_stored(pair[1])

    def blocked(self):
        ours, plain = self.choose.choice(self.descriptors)
        with busy(self.engine.path):
            result = outcome(self.choose.choice([os.fsync, close_a_copy]), ours)
        assert result == errno.EBUSY or (result == 0 and self.is_stored(plain)), result
        self.choose.choice([os.fsync, close_a_copy])(ours)
        assert self.is_stored(plain)

    def finish(self):
        while self.descriptors:
            self.close()
        expected = {path.name: path.read_bytes() for path in self.folders[1].iterdir()}
        assert {name: self.engine.content(name) for name in self.engine.file_list()} == expected
        assert {path.name: path.read_bytes() for path in self.folders[0].iterdir()} == expected
        for name in expected:
            (self.folders[0] / name).unlink()
        shutil.rmtree(self.folders[1])


class Table(Sequence):
    """A sound text is written in pieces that end anywhere. The model knows the text so far."""

    STEPS = (
        "write",
        "write",
        "write",
        "dup",
        "close",
        "fsync",
        "fork",
        "kill",
        "blocked",
        "rename",
    )

    def open(self):
        self.path = self.mount / self.PATH
        self.prepare()
        self.before = self.stored()
        self.appends = self.choose.random() < 0.5
        self.temporary = not self.appends and self.choose.random() < 0.3
        self.syncs = not self.temporary and self.choose.random() < 0.2
        ending = self.choose.choice(["\n", "\r\n"])
        lines = [self.HEADER, *(",".join(map(str, row)) for row in self.new_rows())]
        self.rest = (ending.join(lines) + self.choose.choice(["", ending])).encode()
        self.text, self.held = b"", False
        flags = os.O_WRONLY | (os.O_APPEND if self.appends else os.O_TRUNC | os.O_CREAT)
        path = self.path.with_suffix(".tmp") if self.temporary else self.path
        self.descriptors.append(os.open(path, flags | (os.O_SYNC if self.syncs else 0)))

    def rows(self, text):
        """None unless the text is a table."""
        header, *lines = text.decode().splitlines() or [""]
        rows = [line.split(",") for line in lines]
        sound = header == self.HEADER and all(len(row) == self.WIDTH and all(row) for row in rows)
        return [tuple(map(int, row)) for row in rows] if sound else None

    def judge(self, result):
        """Of a call that commits."""
        rows = self.rows(self.text)
        if self.temporary or not self.text:
            assert (result, self.stored()) == (0, self.before)
        elif self.held or rows is None:
            assert result == (errno.ECANCELED if self.held else errno.EINVAL), result
        else:
            assert (result, self.stored()) == (0, self.expected(rows)), (result, self.stored())

    def piece(self):
        """The first piece has the whole header, as a part of one can be another header."""
        size = self.choose.choice([1, 2, 3, 7, 20]) + (0 if self.text else len(self.HEADER) - 1)
        piece, self.rest = self.rest[:size], self.rest[size:]
        self.text += piece
        self.held = self.held and not piece
        return piece

    def put(self, fd, piece):
        """By offset, as a synchronous write that fails keeps its bytes but not its position."""
        return outcome(os.pwrite, fd, piece, len(self.text) - len(piece))

    def write(self):
        piece = self.piece()
        result = self.put(self.choose.choice(self.descriptors), piece)
        if self.syncs and piece:
            self.judge(result)
        else:
            assert result == 0, result

    def dup(self):
        self.descriptors.append(os.dup(self.descriptors[0]))

    def close(self):
        self.dup()
        self.judge(outcome(os.close, self.descriptors.pop(0)))

    def fsync(self):
        self.judge(outcome(os.fsync, self.descriptors[0]))

    def fork(self):
        fd, piece = self.descriptors[0], self.piece()
        self.judge(in_child(lambda: (self.put(fd, piece), os.close(fd))))

    def kill(self):
        """What the killed writer has left is finished by the next write."""
        if self.syncs or self.temporary or len(self.rest) < 30:
            return
        fd, piece = self.descriptors[0], self.piece()
        assert in_child(lambda: (self.put(fd, piece), os.kill(os.getpid(), 9))) == -9
        ended = self.text[: max(map(self.text.rfind, (b"\r", b"\n"))) + 1]
        self.held = not self.appends or ended != self.text
        self.fsync()
        assert not self.appends or self.stored() == self.expected(self.rows(ended) or [])

    def blocked(self):
        with busy(self.engine.path):
            result = outcome(self.choose.choice([os.fsync, close_a_copy]), self.descriptors[0])
        if result != errno.EBUSY:
            self.judge(result)

    def rename(self):
        if self.temporary:
            result = outcome(os.rename, self.path.with_suffix(".tmp"), self.path)
            self.temporary = result != 0
            assert result == (errno.EINVAL if self.rows(self.text) is None else 0), result
            self.judge(0)

    def finish(self):
        while self.rest:
            self.write()
        if self.choose.random() < 0.5:
            self.rename()
        while self.descriptors:
            self.judge(outcome(os.close, self.descriptors.pop()))
        self.rename()
        assert self.stored() == self.expected(self.rows(self.text))


class Connections(Table):
    PATH, HEADER, WIDTH = LINKS, "pre,post", 2

    def new_rows(self):
        count = self.choose.randrange(8)
        return [[self.choose.randrange(TARGETS) for _ in range(2)] for _ in range(count)]

    def prepare(self):
        self.path.write_text("pre,post\n1,100\n")

    def stored(self):
        return [tuple(row) for row in self.engine.connections(tag="links")[:, ::3].tolist()]

    def expected(self, rows):
        rows = self.before * self.appends + rows
        return sorted(rows, key=lambda row: [id // CHUNK_SIZE for id in row])


class Cells(Table):
    """A further digit of z can put a cell in another chunk."""

    PATH, HEADER, WIDTH = CELLS, "x,y,z", 3

    def new_rows(self):
        heights = self.choose.choice([[15, 150], [150, 15], [15, 25, 150, 250], [150], []])
        return [[self.choose.randrange(10, 99), 11, z] for z in heights]

    def prepare(self):
        self.path.write_text("x,y,z,labels\n1,1,1,low\n1,1,101,high\n")

    def stored(self):
        with self.engine.reading():
            sets = self.engine.placement_labelsets(type="cell")
            columns = [self.engine.column(name, type="cell") for name in ("positions", "labels")]
        return [(*xyz, sets[str(key)]) for xyz, key in zip(*columns, strict=True)]

    def expected(self, rows):
        def chunk(row):
            return row[2] // CHUNK_SIZE

        return sorted(self.before * self.appends + [(*row, []) for row in rows], key=chunk)


def main(network, mount, first, count):
    engine = Engine().open(network, flags=READ_ONLY)
    mount = Path(mount)
    signal.signal(signal.SIGALRM, lambda *_: None)
    steps = collections.Counter()
    for seed in range(int(first), int(first) + int(count)):
        choose = random.Random(seed)
        sequence = choose.choice([Files, Connections, Cells])(engine, mount, choose)
        tick = choose.choice([0, 0.001])
        signal.setitimer(signal.ITIMER_REAL, tick, tick)
        try:
            sequence.run()
        except (AssertionError, OSError):
            print(f"seed {seed}: {type(sequence).__name__} {sequence.log}", file=sys.stderr)
            print(getattr(sequence, "text", ""), file=sys.stderr)
            print((mount / ".bsbfs/errors.log").read_text()[-1000:], file=sys.stderr)
            raise
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        steps.update(sequence.log)
    print(dict(steps))
    return engine.close()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
