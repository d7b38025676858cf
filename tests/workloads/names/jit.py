"""jit.py SCENE: a tiny JIT whose functions call getppid, so that a probe sees exactly where they are."""
import ctypes
import mmap
import os
import signal
import struct
import sys
import time

ENTER = bytes.fromhex("554889e5")  # push %rbp; mov %rsp,%rbp
CALL = bytes.fromhex("b86e0000000f05")  # mov $110,%eax; syscall
LEAVE = bytes.fromhex("5dc3")  # pop %rbp; ret
MAP = f"/tmp/perf-{os.getpid()}.map"
memory = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE, prot=7)
base = ctypes.addressof(ctypes.c_char.from_buffer(memory))


def write_code(at, padding=0):
    """It has 13 + padding bytes; its system call takes those from 9 + padding to 11 + padding."""
    code = ENTER + b"\x90" * padding + CALL + LEAVE
    memory[at : at + len(code)] = code
    return code


def run(at, times=1):
    for _ in range(times):
        time.sleep(0.001)  # samples are timed more coarsely than records
        ctypes.CFUNCTYPE(None)(base + at)()
    time.sleep(0.001)


class Dump:
    def __init__(self, path=f"jit-{os.getpid()}.dump", padding=0):
        self.file = open(path, "w+b", buffering=0)
        self.file.write(struct.pack("<6I2Q8x", 0x4A695444, 1, 48, 62, padding, os.getpid(), time.monotonic_ns(), 0))
        self.announcement = mmap.mmap(self.file.fileno(), 48, flags=mmap.MAP_PRIVATE, prot=5)
        self.index = 0

    def record(self, kind, body):
        self.file.write(struct.pack("<IIQ", kind, 16 + len(body), time.monotonic_ns()) + body)

    def load(self, name, at, padding=0, lines=(), shift=0):
        code, address = write_code(at, padding), base + at
        entries = [struct.pack("<QII", address + offset + shift, line, 0) + b"toy.js\0" for offset, line in lines]
        self.record(2, struct.pack("<QQ", address, len(entries)) + b"".join(entries))
        self.record(99, b"a record of a later version")
        self.index += 1
        fields = struct.pack("<II4Q", 0, 0, address, address, len(code), self.index)
        self.record(0, fields + name.encode() + b"\0" + code)
        return self.index

    def move(self, index, old, new):
        size = len(write_code(new))
        self.record(1, struct.pack("<II5Q", 0, 0, base + new, base + old, base + new, size, index))


def adjacent(padding=0, shift=0):
    dump = Dump(padding=padding)
    short = dump.load("short", 0, lines=[(0, 1), (9, 2), (11, 3)], shift=shift)
    dump.load("long", 13, 100, lines=[(0, 10), (60, 11), (109, 12), (111, 13)], shift=shift)
    run(0, 3)
    run(13)
    dump.move(short, 0, 512)
    run(512)
    run(0)  # the old copy is no longer anyone's
    dump.load("reused", 0, lines=[(0, 20)], shift=shift)
    run(0, 2)
    dump.file.write(struct.pack("<IIQ", 0, 4096, 0))  # a record that was never finished


def buffered():
    """Stays, with the record that replaces its second function by one much like it not yet written."""
    dump = Dump()
    dump.load("kept", 0)
    dump.load("stale", 64, 20)
    dump.file.write(struct.pack("<IIQ", 0, 8192, time.monotonic_ns()))
    dump.file.truncate(4096)
    memory[70] = 0xFC  # cld, for a nop
    run(0)
    run(64)
    signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))
    os.getpgid(0)
    time.sleep(60)


def like_v8():
    adjacent(padding=0xDEADBEEF, shift=64)


def perf_map(path=MAP):
    write_code(0)
    write_code(64)
    write_code(128)
    for at in 0, 64, 128:
        run(at)
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(f"nonsense\n0x{base:x} 0xd two words\x1b[2J\r\n{base + 128:x} a ends too soon\n{base + 64:x} d last")


def name_in_map(name):
    with open(MAP, "a", encoding="utf-8") as file:
        file.write(f"{base:x} d {name}\n")


def reused_map():
    write_code(0)
    for name in "first", "second":
        name_in_map(name)
        run(0)


def stale_map():
    """Runs until it is stopped, long after its address was reused."""
    reused_map()
    while True:
        run(0)


def buffered_map():
    write_code(0)
    name_in_map("replaced")
    run(0)
    with open(MAP, "a", encoding="utf-8") as file:
        file.write("0" * (4096 - file.tell()))


def successor_map():
    """The program that it becomes has its pid, and other code at the same address."""
    write_code(0)
    run(0)
    os.execv(sys.executable, [sys.executable, "-S", __file__, "succeed", str(base)])


def succeed():
    write_code(0)
    with open(MAP, "w", encoding="utf-8") as file:
        file.write(f"{int(sys.argv[2]):x} d successor\n{base:x} d successor\n")
    run(0, 2)


def old_map():
    perf_map()
    os.utime(MAP, (time.time() - 3600,) * 2)


def foreign_map():
    perf_map()
    os.chown(MAP, 65534, 65534)


def linked_map():
    perf_map("target.map")
    os.symlink(os.path.abspath("target.map"), MAP)


def hard_linked_map():
    perf_map(f"{MAP}.other")
    os.chown(f"{MAP}.other", 65534, 65534)
    os.link(f"{MAP}.other", MAP)
    os.unlink(f"{MAP}.other")


def linked_tmp():
    """In a root of its own, where /tmp is a link that means something else outside. It stays."""
    os.makedirs("root/elsewhere")
    os.symlink("/elsewhere", "root/tmp")
    os.chroot("root")
    write_code(0)
    name_in_map("inside")
    while True:
        run(0)


def replace_dump(make):
    dump = Dump()
    dump.load("own", 0)
    os.rename(dump.file.name, "moved.dump")
    make(dump.file.name)
    run(0)


def fifo_dump():
    replace_dump(os.mkfifo)


def device_dump():
    replace_dump(lambda path: os.symlink("/dev/zero", path))


def linked_dump():
    other = Dump("other.dump")
    other.load("secret", 0)
    replace_dump(lambda path: os.symlink("other.dump", path))


def truncated_dump():
    dump = Dump()
    dump.load("own", 0)
    run(0)
    dump.file.truncate(130)


def device_map():
    perf_map(os.devnull)
    os.mknod(MAP, 0o20666, os.makedev(1, 5))  # /dev/zero


def fifo_map():
    perf_map(os.devnull)
    os.mkfifo(MAP)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
