"""Images as roots, and folders of the machine at any path."""

import io
import shutil
import subprocess
import tarfile

import pytest
import yaml


def write_tar(path, entries):
    """Each entry is a name and a text, or a name, a kind and a link's target. Then come its other fields."""
    with tarfile.open(path, "w") as archive:
        for name, *rest in entries:
            entry = tarfile.TarInfo(name)
            fields = rest.pop() if isinstance(rest[-1], dict) else {}
            content = rest[0] if len(rest) == 1 else b""
            entry.size, entry.mode = len(content), 0o755
            if len(rest) == 2:
                entry.type, entry.linkname = rest
            for field, value in fields.items():
                setattr(entry, field, value)
            archive.addfile(entry, io.BytesIO(content))


def busybox():
    with open(shutil.which("busybox"), "rb") as program:
        return [
            ("usr/bin/busybox", program.read()),
            ("bin", tarfile.SYMTYPE, "/usr/bin"),
            ("bin/sh", tarfile.LNKTYPE, "usr/bin/busybox"),
        ]


@pytest.fixture(scope="module")
def images(workshop):
    """One image of two layers, in each form."""
    folder = workshop / "images"
    folder.mkdir()
    accounts = b"root:x:0:0::/root:/bin/sh\napp:x:1234:1234::/srv/app:/bin/sh\n"
    own = {"uid": 1234, "gid": 1234}
    write_tar(
        folder / "first.tar",
        [*busybox(), ("etc/passwd", accounts), ("opt/a", b"1"), ("opt/b", b"1"), ("opt/old/x", b"1")],
    )
    second = [("opt/.wh.a", b""), ("opt/b", b"2"), ("opt/old/new", b"2"), ("opt/old/.wh..wh..opq", b"")]
    write_tar(
        folder / "second.tar", [*second, ("srv/app", tarfile.DIRTYPE, "", own), ("srv/app/note", b"2", own)]
    )
    script = """umoci init --layout layout; umoci new --image layout:v1; umoci new --image layout:empty
                for layer in first second; do umoci raw add-layer --image layout:v1 $layer.tar; done
                umoci config --image layout:v1 --config.env GREETING=hello --config.env PLACE=image
                skopeo copy oci:layout:v1 oci-archive:oci.tar
                skopeo copy oci:layout:v1 docker-archive:docker.tar:app:1
                gzip docker.tar; chmod -R a+rX ."""
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize("name", ["layout:v1", "oci.tar", "docker.tar.gz"])
def test_an_image_has_its_layers_environment_and_users(grid, images, name):
    command = (
        "echo $GREETING $PLACE $(id -un); cd /opt; grep -r . . | sort; cd; echo 3 >> note; stat -c %U note"
    )
    job = {"user": "app", "env": {"PLACE": "job"}}
    result = grid.on_one_host(command, host={"root": str(images / name)}, job=job)
    assert result.out().split() == ["hello", "job", "app", "./b:2", "./old/new:2", "app"]
    assert grid.run(result.folder / "resolved.yaml").out() == result.out()


def test_a_plain_root_runs_on_several_workers_and_a_layout_may_need_a_tag(desk, images):
    write_tar(desk.folder / "root.tar", busybox())
    experiment = {
        "defaults": {"root": "root.tar"},
        "sites": {"lab": {"hosts": ["a", "b"]}},
        "jobs": {"main": {"hosts": "all", "run": "id -un; test ! -e /usr/bin/env"}},
    }
    assert desk.run(experiment, "--workers", 2).out() == "root\nroot\n"
    assert '"v1"' in desk.on_one_host("true", host={"root": str(images / "layout")}, expect=2).stderr


def test_a_bad_archive_is_refused_and_writes_nothing_outside(grid, images):
    outside = grid.temporary / "outside"
    outside.mkdir(mode=0o777)
    outside.chmod(0o777)
    (outside / "file").write_text("mine")
    far = "../" * 20 + str(outside)
    bad = {
        "up.tar": [(f"{far}/new", b"x")],
        "absolute.tar": [(f"{outside}/new", b"x")],
        "through.tar": [("link", tarfile.SYMTYPE, str(outside)), ("link/new", b"x")],
        "hard.tar": [("link", tarfile.LNKTYPE, f"{far}/file")],
    }
    for name, entries in bad.items():
        write_tar(grid.folder / name, entries)
    write_tar(grid.folder / "whole.tar", [("a", b"x"), ("b", b"x")])
    cut = {
        "at-entry.tar": (grid.folder / "whole.tar").read_bytes()[:1024],
        "half.tar": (images / "oci.tar").read_bytes()[:500_000],
        "half.tar.gz": (images / "docker.tar.gz").read_bytes()[:500_000],
    }
    for name, content in cut.items():
        (grid.folder / name).write_bytes(content)
    for name in (*bad, *cut):
        message = grid.on_one_host("true", host={"root": name}, expect=2).stderr
        assert (
            f"{name} is refused" in message and ("points outside" if name in bad else "cut short") in message
        )
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("file", "mine")]


def test_a_virtual_environment_works_where_it_was_made_and_stays_unchanged(grid):
    venv = grid.folder / "my venv"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], check=True, **grid.as_user)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "mine.py").write_text("print('found')")
    command = (
        f"'{venv}/bin/python' -c 'import mine'; echo changed > /opt/venv/pyvenv.cfg; cat /opt/venv/pyvenv.cfg"
    )
    result = grid.on_one_host(command, host={"mounts": {str(venv): "my venv", "/opt/venv": "my venv"}})
    assert result.out() == "found\nchanged\n"
    assert "changed" not in (venv / "pyvenv.cfg").read_text() and not (packages / "__pycache__").exists()


@pytest.mark.parametrize(
    ("host", "message"),
    [
        ({"mounts": {"opt": "."}}, "is not an absolute path"),
        ({"mounts": {"/proc/x": "."}}, "nothing can be mounted in /proc"),
        ({"mounts": {"/opt/x": "missing"}}, "is not a folder"),
        ({"disks": {"/a/..": {}}}, "`root` and `disk`"),
        ({"root": "missing.tar"}, "is not a folder or an archive"),
    ],
)
def test_a_wrong_place_is_refused(desk, host, message):
    assert message in desk.on_one_host("true", host=host, expect=2).stderr


def test_a_step_provisions_a_root_with_a_playbook(grid):
    """The root has no Python, so the playbook's tasks are those that need none."""
    write_tar(
        grid.folder / "base.tar",
        [
            *busybox(),
            ("etc/passwd", b"root:x:0:0::/:/bin/sh\napp:x:1234:1234::/:/bin/sh\n"),
            ("opt/old", b""),
            ("opt/own", b"", {"uid": 1234}),
        ],
    )
    tasks = [{"raw": "echo {{ 6 * 7 }} > /opt/answer; busybox rm /opt/old; busybox chown app /opt/answer"}]
    playbook = yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    setup = {"app": {"root": "base.tar", "playbook": playbook}}
    command = "cd /opt; busybox cat answer; busybox stat -c %n:%U *; busybox ls -A /grid/setup/app"
    result = grid.on_one_host(command, host={"root": {"step": "app"}}, setup=setup)
    assert result.out().split() == ["42", "answer:app", "own:app"]
    assert grid.run(result.folder / "resolved.yaml").out() == result.out()


def test_a_root_must_come_from_a_step_that_makes_one(desk):
    result = desk.on_one_host(
        "true", host={"root": {"step": "app"}}, setup={"app": {"run": "true"}}, expect=2
    )
    assert "no set-up step with a `root`" in result.stderr
