"""The build's own safeguards. The zip itself is tried by `python run.py wine-check`."""

import zipfile

import build_zip
import dlls
import licences
import pytest


def write_files(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@pytest.fixture
def add_dlls(tmp_path, monkeypatch):
    """Gives a function that completes a program whose binaries are just lists of their imports."""
    monkeypatch.setattr(dlls, "imported_dlls", lambda path: set(path.read_text("utf-8").split()))

    def add(contents):
        write_files(tmp_path, contents)
        dlls.add_missing_dlls(tmp_path / "program", [tmp_path / "offered"])
        return {path.name for path in (tmp_path / "program").glob("*.dll")}

    return add


def test_only_the_dlls_that_windows_lacks_are_added(add_dlls):
    contents = {
        "program/python.exe": "kernel32.dll api-ms-win-crt-math-l1-1-0.dll python313.dll",
        "offered/python313.dll": "vcruntime140.dll",
        "offered/vcruntime140.dll": "",
        "offered/api-ms-win-crt-math-l1-1-0.dll": "",
        "offered/unused.dll": "",
    }
    assert add_dlls(contents) == {"python313.dll", "vcruntime140.dll"}


def test_a_package_cannot_count_on_anothers_dll(add_dlls):
    contents = {
        "program/packages/a/deep/a.pyd": "msvcp140.dll",
        "program/packages/a.libs/msvcp140.dll": "",
        "program/packages/b/b.pyd": "msvcp140.dll",
    }
    with pytest.raises(SystemExit, match=r"Windows:\n\S*b.pyd imports msvcp140.dll$"):
        add_dlls(contents)


def test_every_wheel_is_indexed_with_its_licences_or_ends_the_build(tmp_path):
    contents = {
        "a-1.0.dist-info/METADATA": "Name: a\nVersion: 1.0\nLicense-Expression: MIT\n",
        "a-1.0.dist-info/RECORD": "a-1.0.dist-info/LICENSE,,\na/LICENSE_FONT,,\na/notice.py,,\n",
        "a-1.0.dist-info/LICENSE": "For the code.",
        "a/LICENSE_FONT": "For the font.",
        "a/notice.py": "No licence.",
    }
    write_files(tmp_path, contents)
    licences.write_licences(licences.wheel_components(tmp_path), tmp_path)
    text = (tmp_path / "a.txt").read_text(encoding="utf-8")
    assert "the code" in text and "the font" in text and "No licence" not in text
    index = (tmp_path / "INDEX.txt").read_text(encoding="utf-8")
    assert index.splitlines()[-1].split() == ["a", "1.0", "MIT", "PyPI"]

    write_files(tmp_path, {"b-2.dist-info/METADATA": "Name: b\nVersion: 2\n"})
    with pytest.raises(SystemExit, match="b has no licence file"):
        licences.write_licences(licences.wheel_components(tmp_path), tmp_path)


def test_a_zip_that_breaks_a_limit_is_not_left_in_dist(tmp_path, monkeypatch):
    folder = tmp_path / "discrim"
    destination = tmp_path / "dist" / "a.zip"
    write_files(folder, {"Start 启动.cmd": "start"})
    build_zip.write_zip(folder, destination)
    with zipfile.ZipFile(destination) as archive:
        assert archive.namelist() == ["discrim/Start 启动.cmd"]

    for limit, complaint in (("_MOST_MEGABYTES", "the limit is 0"), ("_LONGEST_PATH", "Start")):
        monkeypatch.setattr(build_zip, limit, 0)
        with pytest.raises(SystemExit, match=complaint):
            build_zip.write_zip(folder, destination)
        assert not destination.exists()
