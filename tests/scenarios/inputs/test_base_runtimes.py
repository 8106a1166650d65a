"""`pip` and `npm` with the Python and the Node of a base image."""

import json
import shutil
from pathlib import Path

import pytest
from languages import Languages, NpmProject, PipProject, pyproject

pytestmark = pytest.mark.needs("fsck.erofs", "umoci")

SITE = "usr/local/lib/python3.13/dist-packages"


def make_base(test: Languages, packages: list[str], path: str = "/usr/bin") -> Path:
    """An image of Debian's packages. Returns its root, to be changed before pack_base()."""
    test.spec(packages=["dash", "coreutils", *packages], allow=["shell"], command=["true"])
    root: Path = test.root()
    shutil.rmtree(root / ".hutch")
    (test.folder / "hutch.lock").unlink()
    test.run_tool(*"umoci init --layout base".split())
    test.run_tool(*"umoci new --image base:1".split())
    test.run_tool(*"umoci config --image base:1 --config.env".split(), f"PATH={path}")
    return root


def pack_base(test: Languages, root: Path) -> None:
    test.run_tool("tar", "-cf", "layer.tar", "-C", root, ".")
    test.run_tool(*"umoci raw add-layer --image base:1 layer.tar".split())


class Python(PipProject):
    def test_wheels_go_to_the_bases_python_in_place_of_its_own_copies(self) -> None:
        root = make_base(self, ["python3"], "/opt/bin:/usr/bin")
        self.write(root / "opt/bin/unique", self.unique)
        (root / "opt/bin/python3").symlink_to("/usr/bin/python3")
        for name in ("lib", "given"):
            info = f"{name}-0.1.dist-info"
            self.write(root / SITE / f"{info}/METADATA", f"Name: {name}\nVersion: 0.1\n")
            self.write(root / SITE / f"{info}/RECORD", f"{name}_old.py,,\n{info}/RECORD,,\n")
            self.write(root / SITE / f"{name}_old.py", "")
        pack_base(self, root)
        pin = self.wheel("lib", metadata="Requires-Dist: given\n")
        self.write("requirements.txt", f"lib==1.0{pin}\n")
        self.spec(base="oci:base:1", pip="requirements.txt", allow=["shell"])
        self.goes_to_a_microvm("asking Python which wheels suit it", "lock")
        root = self.root()
        self.assertEqual(
            sorted(path.name for path in (root / SITE).iterdir()),
            ["__pycache__", "given-0.1.dist-info", "given_old.py", "lib-1.0.dist-info", "lib.py"],
        )
        self.assertIn("#!/opt/bin/python3\n", (root / "usr/local/bin/lib").read_text())

    @pytest.mark.slow
    @pytest.mark.needs("micromamba")
    def test_another_version_gets_its_own_wheels_and_builds_the_project(self) -> None:
        root = make_base(self, ["tar", "gzip"], "/opt/bin")
        self.run_tool(*"micromamba create -qy -c conda-forge python=3.10 -p".split(), root / "opt")
        pack_base(self, root)
        tags = [f"cp{v}-cp{v}-manylinux2014_x86_64" for v in (310, 313)]
        pins = "".join(self.wheel("lib", tag) for tag in tags)
        self.write("requirements.txt", f"./app\nlib==1.0{pins}\n")
        self.write("app/pyproject.toml", pyproject("own", "hatchling"))
        self.write("app/own.py", "import lib; print(lib.TAG)")
        fields = {"pip": "requirements.txt", "files": [{"from": "app", "to": "/app"}]}
        fields |= {"base": "oci:base:1", "allow": ["shell", "package-manager"]}
        self.spec(packages=None, command=["python3", "-m", "own"], **fields)
        self.hutch("build", "--check")
        self.assertEqual(self.output(), f"{tags[0]}\n")

        self.spec(packages=["python3"], **fields)
        self.hutch("lock")
        self.assertEqual(self.pinned(), [f"lib-1.0-{tags[1]}.whl"])


class Node(NpmProject):
    @pytest.mark.slow
    @pytest.mark.needs("micromamba")
    def test_scripts_and_steps_run_on_the_bases_node(self) -> None:
        root = make_base(self, ["findutils"], "/opt/bin")
        self.run_tool(*"micromamba create -qy -c conda-forge nodejs=22 -p".split(), root / "opt")
        pack_base(self, root)
        lib = self.package("lib", "1.0.0", scripts={"install": "node -v >version"})
        self.write_lock({"dependencies": {"lib": "1"}}, {"lib": lib})
        self.spec(
            base="oci:base:1",
            npm={"lock": "app/package-lock.json", "scripts": ["lib"]},
            build=[{"uses": ["npm"], "run": "node -v >/out/version"}],
            allow=["shell", "package-manager"],
        )
        root = self.root()
        for path in ("version", "node_modules/lib/version"):
            self.assertRegex((root / path).read_text(), r"^v22\.")

    def test_a_base_with_musl_gets_the_packages_for_musl(self) -> None:
        self.write("musl/lib/ld-musl-x86_64.so.1", self.unique)
        self.write("musl/usr/local/bin/node", "")
        self.run_tool(*"umoci init --layout base".split())
        self.run_tool(*"umoci new --image base:1".split())
        pack_base(self, self.folder / "musl")
        entries = {
            libc: self.package(libc, "1.0.0", libc=[libc], optional=True)
            for libc in ("glibc", "musl")
        }
        self.write_lock({"optionalDependencies": dict.fromkeys(entries, "1")}, entries)
        for base, libc in ((None, "glibc"), ("oci:base:1", "musl")):
            self.spec(base=base, npm="app/package-lock.json")
            self.hutch("lock")
            self.assertEqual(self.hutch("lock"), "")
            self.assertNotIn("stale", self.hutch("lint") + self.errors)
            pinned = json.dumps(self.lock()["inputs"][-1]["files"])
            self.assertEqual([each for each in entries if f" {each}@" in pinned], [libc])
