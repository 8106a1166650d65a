"""An image holds what uv, Poetry and npm themselves install, and rebuilds offline."""

import json
import os
import sys
from pathlib import Path

import pytest
from languages import NpmProject, PipProject, pyproject

pytestmark = [pytest.mark.needs("fsck.erofs"), pytest.mark.slow, pytest.mark.timeout(1800)]

DEPENDENCIES = """requires-python = ">=3.9"
dependencies = ["top[fast]", "old", "colours ; sys_platform == 'win32'", "{}"]
"""

# A backend that needs nothing, since the tools may ask only this test's index for one.
BACKEND = """import zipfile
def build_wheel(folder, *rest, **more):
    with zipfile.ZipFile(f"{folder}/NAME-1.0-py3-none-any.whl", "w") as wheel:
        info = "NAME-1.0.dist-info"
        wheel.writestr("NAME.py", "")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: NAME\\nVersion: 1.0\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return "NAME-1.0-py3-none-any.whl"
"""


def source_of(name: str) -> dict[str, str]:
    return {
        "backend.py": BACKEND.replace("NAME", name),
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
        f'backend-path = ["."]\n[project]\nname = "{name}"\nversion = "1.0"\n',
    }


def projects_in(folder: Path) -> list[str]:
    return sorted(record.stem for record in folder.rglob("*.dist-info"))


class Python(PipProject):
    def setUp(self) -> None:
        super().setUp()
        wishes = "Provides-Extra: fast\nRequires-Dist: lib<2\nRequires-Dist: speed; extra=='fast'\n"
        self.wheel("top", metadata=wishes)
        for version in ("1.0", "1.5", "2.0"):
            self.wheel("lib", version=version)
        for name in ("speed", "colours", "tester"):
            self.wheel(name)
        self.sdist("old", source_of("old"))
        self.simple = f"{self.index.url}/simple"
        self.index.guard = self.serve_as_html
        self.env |= {
            "UV_DEFAULT_INDEX": self.simple,
            "UV_CACHE_DIR": str(self.folder / "cache"),
            "UV_PYTHON": sys.executable,
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_PROJECT_ENVIRONMENT": str(self.folder / "venv"),
        }

    def serve_as_html(self, client) -> bool:  # type: ignore[no-untyped-def]
        page = self.index.files.get(client.route)
        client.answer(200 if page else 404, page or b"", {"Content-Type": "text/html"})
        return True

    def assert_same_as_in_venv(self, file: str, expected: list[str]) -> None:
        self.spec(
            packages=["python3"],
            pip=f"app/{file}",
            files=[{"from": "app", "to": "/app"}],
            command=["python3"],
        )
        self.assertEqual(projects_in(self.folder / "venv"), expected)
        self.assertEqual(projects_in(self.root() / "usr/local"), expected, file)

    @pytest.mark.needs("uv")
    def test_a_uv_workspace_by_its_lock_and_by_both_exports(self) -> None:
        commit = self.commit("far", source_of("far"))
        more = DEPENDENCIES.format(f'member", "far @ git+https://git.example.org/far@{commit}') + (
            '[dependency-groups]\ndev = ["tester"]\n[tool.uv.workspace]\nmembers = ["member"]\n'
            "[tool.uv.sources]\nmember = { workspace = true }\n"
        )
        for folder, name, rest in (("app", "own", more), ("app/member", "member", "")):
            self.write(f"{folder}/pyproject.toml", pyproject(name, "uv_build>=0.8", rest))
            self.write(f"{folder}/src/{name}/__init__.py", "")
        uv = ["uv", "--directory", "app"]
        self.run_tool(*uv, "sync", "--no-dev")
        for file in ("requirements.txt", "pylock.toml"):
            self.run_tool(*uv, "export", "--no-dev", "-o", file)
        names = ["far-1.0", "lib-1.5", "member-1.0", "old-1.0", "own-1.0", "speed-1.0", "top-1.0"]
        for file in ("requirements.txt", "pylock.toml", "uv.lock"):
            self.assert_same_as_in_venv(file, names)
        self.assert_rebuilds_offline(self.index, self.storage)

    @pytest.mark.needs("poetry")
    def test_what_poetry_exports(self) -> None:
        self.write(
            "app/pyproject.toml",
            f'[project]\nname = "own"\nversion = "1"\n{DEPENDENCIES.format("lib")}'
            "[tool.poetry]\npackage-mode = false\n"
            '[tool.poetry.group.dev.dependencies]\ntester = "*"\n'
            f'[[tool.poetry.source]]\nname = "own"\nurl = "{self.simple}"\npriority = "primary"\n',
        )
        self.run_tool(sys.executable, "-m", "venv", "--without-pip", "venv")
        self.env |= {
            "VIRTUAL_ENV": str(self.folder / "venv"),
            "POETRY_CACHE_DIR": str(self.folder / "cache"),
            "POETRY_KEYRING_ENABLED": "false",
        }
        if "export" not in self.run_tool("poetry", "list"):
            self.skipTest("Poetry lacks poetry-plugin-export")
        self.run_tool(*"poetry -C app install --only main".split())
        self.run_tool(*"poetry -C app export -o requirements.txt".split())
        names = ["lib-1.5", "old-1.0", "speed-1.0", "top-1.0"]
        self.assert_same_as_in_venv("requirements.txt", names)
        self.assert_rebuilds_offline(self.index, self.storage)


def modules_in(top: Path) -> dict[str, str]:
    """The version in each package's folder, and where each link leads."""
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink():
                found[str(path.relative_to(top))] = os.readlink(path)
            elif path.name == "package.json":
                found[str(path.relative_to(top))] = json.loads(path.read_text()).get("version")
    return found


class Node(NpmProject):
    maxDiff = None

    @pytest.mark.needs("npm")
    def test_a_workspace_with_and_without_its_development_dependencies(self) -> None:
        for version in ("1.0.0", "2.0.0"):
            self.package("lib", version, bin={"lib": "index.js"}, scripts={})
        self.package(
            "@team/top", "1.0.0", dependencies={"lib": "1"}, peerDependencies={"peer": "1"}
        )
        self.package("mac", "1.0.0", os=["darwin"], dependencies={"its": "1"})
        for name in ("peer", "its", "tester"):
            self.package(name, "1.0.0")
        commit = self.commit("far", {"package.json": '{"name": "far", "version": "3.0.0"}'})
        far = f"git+https://git.example.org/far#{commit}"
        for folder, manifest in {
            ".": {
                "workspaces": ["libs/*"],
                "dependencies": {"lib": "2", "alias": "npm:lib@1", "far": far},
                "optionalDependencies": {"mac": "1"},
            },
            "libs/a": {"name": "a", "dependencies": {"lib": "1", "@own/b": "*"}, "bin": "a.js"},
            "libs/b": {
                "name": "@own/b",
                "dependencies": {"@team/top": "1"},
                "devDependencies": {"tester": "1"},
            },
        }.items():
            self.write(f"app/{folder}/package.json", json.dumps(manifest | {"version": "0.1.0"}))
        self.write("app/libs/a/a.js", "#!/usr/bin/env node\n")
        self.env["NPM_CONFIG_CACHE"] = str(self.folder / "cache")
        npm = "npm -C app --ignore-scripts --no-audit --no-fund --no-update-notifier".split()
        self.run_tool(*npm, "install", "--package-lock-only")
        for has_dev in (True, False):
            self.run_tool(*npm, "ci", "--include=dev" if has_dev else "--omit=dev")
            self.spec(
                npm={"lock": "app/package-lock.json", "dev": has_dev},
                files=[{"from": "app", "to": "/app"}],
            )
            expected = modules_in(self.folder / "app")
            self.assertEqual("node_modules/tester/package.json" in expected, has_dev)
            self.assertEqual(modules_in(self.root() / "app"), expected)
        self.assert_rebuilds_offline(self.registry)
