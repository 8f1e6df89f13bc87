"""Usage: file_calls.py FOLDER. Uses an empty folder in many ways, and prints what each gives."""

import errno
import fcntl
import hashlib
import mmap
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

os.chdir(sys.argv[1])
os.umask(0o027)


def show(name, action, *arguments, **options):
    try:
        print(name, action(*arguments, **options))
    except OSError as error:
        print(name, errno.errorcode[error.errno])


def facts(path):
    found = os.lstat(path)
    return stat.filemode(found.st_mode), None if stat.S_ISDIR(found.st_mode) else (
        found.st_nlink,
        found.st_size,
    )


def digest(path):
    return hashlib.md5(Path(path).read_bytes()).hexdigest()


def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout


def names():
    os.makedirs("a/b/c")
    Path("a/f").write_text("one")
    os.symlink("a/b", "link")
    os.symlink("nowhere", "dangling")
    os.symlink("loop", "loop")
    os.link("a/f", "link/g")
    Path("dangling").write_text("through")
    os.mkfifo("fifo")
    for path in (
        "a",
        "a/f",
        "link",
        "link/c/../g",
        "nowhere",
        "fifo",
        "a/f/x",
        "none/x",
        "x" * 256,
        "loop/x",
    ):
        show(path[:20], facts, path)
    show("mkdir", os.mkdir, "a")
    show("exclusive", os.open, "a/f", os.O_CREAT | os.O_EXCL)
    show("no follow", os.open, "link", os.O_NOFOLLOW)
    show("write folder", os.open, "a", os.O_WRONLY)
    for action in (os.rmdir, os.unlink):
        for path in ("a", "none", "a/f/", "."):
            show(f"{action.__name__} {path}", action, path)
    for old, new in [
        ("a", "a/b/d"),
        ("a/f", "a/b"),
        ("a/b", "a/f"),
        ("none", "x"),
        ("a/f", "a/b/g"),
        ("a/b", "b"),
    ]:
        show(f"rename {old} {new}", os.rename, old, new)
    os.chdir("b/c")
    os.rename("../../b", "../../moved")
    show("cwd", os.path.relpath, os.getcwd(), sys.argv[1])
    os.chdir("../..")
    os.chmod("moved", 0o500)
    os.utime("a/f", ns=(10**18, 10**18 + 5 * 10**9))
    show("times", lambda: os.stat("moved/g").st_mtime_ns)
    show("tree", lambda: sorted((root, sorted(files)) for root, _, files in os.walk(".")))
    os.chmod("moved", 0o700)
    for number in range(450):
        Path(f"moved/{number}").touch()
    show("many", lambda: len(os.listdir("moved")))
    shutil.rmtree("moved")


def contents():
    block = hashlib.shake_128(b"seed").digest(3_000_000)
    with open("big", "wb", buffering=0) as file:
        file.write(block)
        os.pwrite(file.fileno(), b"far", 5_000_001)
        os.pwrite(file.fileno(), b"near", 1_048_574)
        show("size", facts, "big")
    with open("big", "ab") as file:
        file.write(b"end")
    show("whole", digest, "big")
    shutil.copy("big", "copy")
    show(
        "copies", shell, "cp big cp; cat big > cat; md5sum copy cp cat; echo a > out; echo b >> out; cat out"
    )
    show("by /dev", shell, "(echo long line; echo c > /dev/stdout) > out; cat out")
    os.truncate("copy", 1_500_000)
    os.truncate("copy", 2_500_000)
    with open("cp", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[4090:4100] = view[:10]
    with open(os.open("sealed", os.O_CREAT | os.O_WRONLY, 0o400), "w") as file:
        file.write("kept")
    show("sealed", facts, "sealed")
    shutil.copy("/usr/bin/expr", "program")
    Path("script").write_text(f"#!{os.getcwd()}/program length\n")
    os.chmod("script", 0o700)
    show("programs", shell, "./program 6 '*' 7; ./script")


def open_files():
    with open("gone", "w+b", buffering=0) as file:
        file.write(b"still here")
        os.fsync(file.fileno())
        os.unlink("gone")
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        show("unlinked", os.pread, file.fileno(), 100, 0)
    with open("big") as first, open("big") as second:
        fcntl.flock(first, fcntl.LOCK_EX)
        show("locked", fcntl.flock, second, fcntl.LOCK_SH | fcntl.LOCK_NB)
        first.close()
        show("unlocked", fcntl.flock, second, fcntl.LOCK_SH | fcntl.LOCK_NB)


def survey():
    for path in sorted(Path().rglob("*")):
        print(path, facts(path), digest(path) if stat.S_ISREG(path.lstat().st_mode) else "")


if len(sys.argv) == 2:
    names()
    contents()
    open_files()
    os.unlink("script")
survey()
