"""`pip` beyond a flat list of wheels: locks in TOML, -r, sources, and the project itself."""

import json

import pytest
from languages import PipProject, pyproject

pytestmark = pytest.mark.needs("fsck.erofs")

OWN = [{"from": "app", "to": "/app"}]
GREET = '[project.scripts]\ngreet = "greet:main"\n'
ADD_ON = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "compiled"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


class Locks(PipProject):
    def entry(self, name: str, version: str = "1.0", more: str = "") -> str:
        """Publishes a wheel, and returns its table for a uv.lock."""
        digest = self.wheel(name, version=version).split("=")[1]
        url = f"{self.storage.url}/{name}-{version}-py3-none-any.whl"
        return (
            f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
            f'source = {{ registry = "{self.index.url}" }}\n'
            f'wheels = [{{ url = "{url}", hash = "{digest}" }}]\n{more}\n'
        )

    def uv_lock(self) -> str:
        return (
            'version = 1\nrequires-python = ">=3.9"\n\n'
            '[[package]]\nname = "own"\nversion = "1"\nsource = { virtual = "." }\n'
            "dependencies = [\n"
            '  { name = "greet", extra = ["fast"] },\n'
            '  { name = "lib", version = "1.0", marker = "python_version < \'3.10\'" },\n'
            '  { name = "lib", version = "2.0", marker = "python_version >= \'3.10\'" },\n]\n'
            '[package.dev-dependencies]\ndev = [{ name = "tester" }]\n\n'
            + self.entry(
                "greet",
                more="[package.optional-dependencies]\n"
                'fast = [{ name = "speed" }]\nslow = [{ name = "tester" }]\n',
            )
            + self.entry("lib")
            + self.entry("lib", "2.0")
            + self.entry("speed")
            + self.entry("tester")
        )

    def test_a_uv_lock_gives_what_the_project_needs_here_however_it_is_saved(self) -> None:
        text = self.uv_lock()
        self.spec(packages=["python3"], pip="uv.lock")
        self.write("uv.lock", text)
        self.hutch("lock")
        wheels = ["greet-1.0", "lib-2.0", "speed-1.0"]
        self.assertEqual(self.pinned(), [f"{each}-py3-none-any.whl" for each in wheels])
        self.assertEqual(self.index.requests, [])
        first = self.lock()["inputs"]
        for encoding in ("utf-8-sig", "utf-16"):
            (self.folder / "hutch.lock").unlink()
            self.write("uv.lock", text.replace("\n", "\r\n").encode(encoding))
            self.hutch("lock")
            self.assertEqual(self.lock()["inputs"], first)
        self.write("uv.lock", text.replace('["fast"]', "[]"))
        self.refuses("uv.lock has changed since it was locked", "build", "--locked")

    def test_a_lock_that_cannot_be_used_says_why(self) -> None:
        text = self.uv_lock()
        self.spec(packages=["python3"], pip="uv.lock")
        for cause, (old, new) in {
            "it is for Python <3.9, and the image has 3.": (">=3.9", "<3.9"),
            "it is not valid TOML: Invalid value (at line 2": ('">=3.9"', "“>=3.9”"),
            "it has no SHA-256 for greet": ("sha256:", "md5:"),
            "greet 1.0 has no wheel for Python 3.": ("py3-none-any", "py3-none-win32"),
            "holds a login": ('registry = "http://', 'registry = "http://me:hunter2@'),
            "unresolved merge conflict": ("\n\n", "\n<<<<<<< HEAD\n"),
        }.items():
            self.write("uv.lock", text.replace(old, new))
            self.refuses(cause)
            self.assertNotIn("hunter2", self.errors)

    def test_a_pylock_with_groups_and_a_wheel_beside_it(self) -> None:
        def package(name: str, marker: str) -> str:
            digest, file = self.wheel(name).split(":")[1], f"{name}-1.0-py3-none-any.whl"
            self.write(f"τροχοί και άλλα/{file}", self.storage.files[f"/{file}"])
            return (
                f'[[packages]]\nname = "{name}"\nmarker = "{marker}"\n[[packages.wheels]]\n'
                f'path = "τροχοί και άλλα/{file}"\nhashes = {{ sha256 = "{digest}" }}\n'
            )

        self.spec(packages=["python3"], pip="pylock.toml")
        self.write(
            "pylock.toml",
            'lock-version = "1.0"\ndefault-groups = ["main"]\n'
            + package("greet", "'main' in dependency_groups and 'x' not in extras")
            + package("tester", "'dev' in dependency_groups")
            + package("colours", "os_name == 'nt'"),
        )
        self.hutch("lock")
        self.assertEqual(self.pinned(), ["greet-1.0-py3-none-any.whl"])

    def test_included_files_are_pinned_and_go_into_the_images_source(self) -> None:
        self.write("requirements.txt", "-r lists/prod.txt\n")
        self.write("lists/prod.txt", f"-r base.txt\ngreet==1.0{self.wheel('greet')}\n")
        self.write("lists/base.txt", f"-r prod.txt\nlib==1.0{self.wheel('lib')}\n")
        self.assertEqual(self.libraries(), ["pkg:pypi/greet@1.0", "pkg:pypi/lib@1.0"])
        self.write("lists/base.txt", "")
        self.refuses("requirements.txt has changed since it was locked", "build", "--locked")
        self.write("lists/base.txt", "\nlib>=1\n")
        self.refuses('lists/base.txt: line 2: "lib" is not pinned')
        self.write("lists/base.txt", "-r ../../other.txt\n")
        self.refuses("-r ../../other.txt names no file within the project")

    def test_a_source_is_pinned_only_where_no_wheel_will_do_or_the_file_says_so(self) -> None:
        both = f"both==1.0{self.wheel('both')}{self.sdist('both', {})}\n"
        old = f"old==1.0{self.wheel('old', 'cp38-cp38-win32')}{self.sdist('old', {})}\n"
        self.write("requirements.txt", both + old)
        self.hutch("lock")
        self.assertEqual(self.pinned(), ["both-1.0-py3-none-any.whl", "old-1.0.tar.gz"])
        self.write("requirements.txt", f"--no-binary both\n{both}")
        self.hutch("lock")
        self.assertEqual(self.pinned(), ["both-1.0.tar.gz"])
        self.write("requirements.txt", f"--only-binary :all:\n{old}")
        self.refuses("none of the 1 wheels of old 1.0 is for Python 3.")

    @pytest.mark.slow
    def test_a_lock_with_the_released_kit_takes_new_wheels_and_nothing_newer(self) -> None:
        self.write("requirements.txt", "")
        self.run_tool("lock-of-format-1")
        lock = self.lock()
        lock["sets"]["pip"]["wanted"] = []  # so that it is resolved for that kit
        self.write("hutch.lock", json.dumps(lock))
        elsewhere = f"colours==1.0 ; os_name == 'nt'{self.wheel('colours')}\n"
        self.write("requirements.txt", f"greet==1.0{self.wheel('greet')}\n{elsewhere}")
        self.assertEqual(self.libraries(), ["pkg:pypi/greet@1.0"])
        for line in ("-e .", f"old==1.0{self.sdist('old', {})}"):
            self.write("requirements.txt", line)
            self.refuses("run `hutch lock --update`")


class Sources(PipProject):
    def test_a_source_distribution_a_commit_and_the_project_are_built_and_run(self) -> None:
        old = self.sdist(
            "old",
            {
                "setup.py": "import setuptools\nsetuptools.setup(name='old', "
                "version='1.0', py_modules=['old'])",
                "old.py": "A = 'sdist'",
            },
        )
        commit = self.commit(
            "far", {"py/pyproject.toml": pyproject("far", "hatchling"), "py/far.py": "A = 'git'"}
        )
        self.write("app/pyproject.toml", pyproject("greet", "uv_build>=0.8", GREET))
        self.write(
            "app/src/greet/__init__.py",
            "import far, lib, old\ndef main(): print(old.A, far.A, lib.TAG, __file__)",
        )
        self.write(
            "app/requirements.txt",
            f"-e .\nlib==1.0{self.wheel('lib')}\nold==1.0{old}\n"
            f"far @ git+https://git.example.org/far@{commit}#subdirectory=py\n",
        )
        self.spec(packages=["python3"], pip="app/requirements.txt", files=OWN, command=["greet"])
        self.hutch("lock")
        self.forget_inputs()
        names = ["far", "greet", "lib", "old"]
        self.assertEqual(self.libraries(), [f"pkg:pypi/{name}@1.0" for name in names])
        self.assertEqual(self.output(), "sdist git py3-none-any /app/src/greet/__init__.py\n")

    def test_a_source_is_built_in_the_microvm(self) -> None:
        self.write("requirements.txt", f"old==1.0{self.sdist('old', {})}\n")
        self.goes_to_a_microvm("building source distributions")

    @pytest.mark.slow
    def test_a_project_that_cannot_be_built_as_it_asks_is_refused(self) -> None:
        self.write("requirements.txt", "./app\n")
        self.write("app/greet.py", "")
        self.write("app/pyproject.toml", pyproject("greet"))
        self.refuses("add {from: app, to: /app} to `files`", "build")
        self.spec(packages=["python3"], pip="requirements.txt", files=OWN, command=["python3"])
        self.write("app/pyproject.toml", pyproject("greet").replace('"]', '", "a-plugin"]', 1))
        self.refuses("building /app takes a-plugin, which the step lacks", "build")
        self.write("app/pyproject.toml", pyproject("greet", more='dependencies = ["lib"]'))
        self.refuses("greet needs lib, which requirements.txt omits", "build")

    @pytest.mark.slow
    def test_an_extension_is_compiled_with_the_packages_that_the_spec_names(self) -> None:
        setup = "from setuptools import *\nsetup(ext_modules=[Extension('fast', ['fast.c'])])"
        files = {"pyproject.toml": pyproject("fast"), "setup.py": setup, "fast.c": ADD_ON}
        self.write("requirements.txt", f"fast==1.0{self.sdist('fast', files)}\n")
        self.refuses("packages: [gcc, python3-dev]", "build")
        self.spec(
            packages=["python3"],
            pip={"lock": "requirements.txt", "packages": ["gcc", "python3-dev"]},
            command=["python3", "-c", "import fast; print(fast.__doc__)"],
        )
        self.assertFalse((self.root("--check") / "usr/bin/gcc").exists())
        self.assertEqual(self.output(), "compiled\n")

    @pytest.mark.slow
    def test_a_step_that_uses_pip_imports_its_libraries(self) -> None:
        self.write("requirements.txt", f"lib==1.0{self.wheel('lib')}\n")
        step = {"uses": ["pip"], "run": "python3 -c 'import lib; print(lib.__file__)' >/out/where"}
        self.spec(packages=["python3"], pip="requirements.txt", build=[step], command=["python3"])
        root = self.root()
        self.assertTrue((root / (root / "where").read_text().strip("/\n")).is_file())
