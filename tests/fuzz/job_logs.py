"""The reader of job logs under Atheris, which is libFuzzer for Python. It may refuse a log with BadLog."""

import os
import sys
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).resolve().parents[2] / "configs/components/swf"))
with atheris.instrument_imports():
    import swf

LOG = Path(f"/proc/self/fd/{os.memfd_create('log')}")


def try_bytes(data):
    LOG.write_bytes(data)
    try:
        assert all(job.submitted >= 0 for job in swf.read(LOG))
    except swf.BadLog as refusal:
        assert str(refusal).startswith(str(LOG))


atheris.Setup(sys.argv, try_bytes)
atheris.Fuzz()
