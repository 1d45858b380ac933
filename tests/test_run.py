"""`run.py`, which a clone is used through."""

import os
import runpy
import shutil
import subprocess
import venv

from support import ROOT


def test_the_environment_starts_in_a_folder_that_the_locale_cannot_spell(tmp_path):
    clone = tmp_path / "桌面"
    (clone / "src").mkdir(parents=True)
    (clone / "src" / "discrim.py").write_text("print('started')")
    run = runpy.run_path(str(shutil.copy(ROOT / "run.py", clone)))
    venv.create(clone / ".venv", symlinks=os.name != "nt")
    packages = next(clone.rglob("site-packages"))
    (packages / "_editable_impl_discrim.pth").write_text(str(clone / "src"), encoding="utf-8")
    run["link_source"]()
    # As on Windows, file names are Unicode and the locale's encoding is not.
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "1", "PYTHONPATH": ""}
    started = subprocess.check_output([run["PYTHON"], "-c", "import discrim"], env=environment)
    assert started.strip() == b"started"
