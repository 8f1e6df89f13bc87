"""Follows the tutorials as a reader would: saves their files, runs their commands, compares the output."""

import re
import subprocess

from conftest import PATH, PATIENCE, ROOT

BLOCK = re.compile(r"(?:as `([^`]+)`:\n\n)?```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def shape(line):
    """Fractions and addresses differ from machine to machine, and with them the widths of columns."""
    return " ".join(re.sub(r"0x\w+|\d+\.\d+", "N", line).split())


def test_the_tutorials_in_their_order(desk):
    environment = {**desk.as_user["env"], "PATH": f"{desk.program.parent}:{PATH}"}
    outputs = []
    for page in sorted(ROOT.glob("docs/tutorial-*.md")):
        for name, language, text in BLOCK.findall(page.read_text()):
            if name:
                (desk.folder / name).write_text(text)
            elif language == "sh":
                shell = subprocess.run(
                    ["sh", "-ec", f"exec 2>&1\n{text}"],
                    cwd=desk.folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    text=True,
                    timeout=PATIENCE,
                )
                assert shell.returncode == 0, text + shell.stdout
                outputs.append(shell.stdout)
            else:
                shown = {shape(line) for line in text.splitlines() if line}
                assert shown <= set(map(shape, outputs[-1].splitlines())), outputs[-1]
    # The last command prints the time spent on 66 round trips of 400.1 ms.
    assert outputs[-1].endswith("waiting for the network 26.4 s\n")
