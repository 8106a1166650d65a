"""Projects with `pip` or `npm`, and an index or a registry for them on loopback."""

import base64
import hashlib
import io
import json
import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

from web import Project, Server, sha256, tar

Json = dict[str, Any]


class Languages(Project):
    def libraries(self, *options: str) -> list[str]:
        """Builds the image, and returns the wheels and npm packages in its inventory."""
        self.hutch("build", *options)
        inventory = json.loads(self.hutch("inspect", "t.hutch", "--format", "cyclonedx"))
        purls = (part.get("purl", "pkg:deb") for part in inventory["components"])
        return sorted(purl for purl in purls if not purl.startswith("pkg:deb"))

    def set_lock_format(self, number: int) -> None:
        self.write("hutch.lock", json.dumps(self.lock() | {"format": number}))

    def goes_to_a_microvm(self, title: str, command: str = "build") -> None:
        message = f"{title}: it was stopped at its ceiling"
        self.refuses(message, command, "--step-limit", "scratch=1MiB")

    def use_cache_of_kernels(self, kind: str) -> None:
        """From here on hutch has the store and the kernels, and no other step's result."""
        shared, own = Path(self.env["XDG_CACHE_HOME"], "hutch"), self.folder / "fresh/hutch"
        (own / kind / "steps").mkdir(parents=True)
        (own / "store").symlink_to(shared / "store")
        for kernel in shared.glob("build/steps/kernel-" + "?" * 64):
            shutil.copytree(kernel, own / kind / "steps" / kernel.name)
        self.env["XDG_CACHE_HOME"] = str(own.parent)

    def is_the_same_in_a_microvm(self) -> None:
        on_host = self.hutch("build", "--steps", "host")
        self.use_cache_of_kernels("build")
        self.assertEqual(self.hutch("build", "--steps", "vm"), on_host)

    def output(self) -> str:
        return str(self.hutch("run", "--emulate", "t.hutch"))

    def commit(self, name: str, files: dict[str, str]) -> str:
        """Makes the repository that git.example.org stands for here, and returns its commit."""
        for path, text in files.items():
            self.write(f"repositories/{name}/{path}", text)
        self.env |= {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.file://{self.folder}/repositories/.insteadOf",
            "GIT_CONFIG_VALUE_0": "https://git.example.org/",
        }
        git = ["git", "-C", f"repositories/{name}", "-c", "user.name=a", "-c", "user.email=a@b"]
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", self.unique]):
            self.run_tool(*git, *command)
        return str(self.run_tool(*git, "rev-parse", "HEAD"))

    def assert_rebuilds_offline(self, *servers: Server) -> None:
        """From the image and the store, in a cache that holds no result but the kernel."""
        self.use_cache_of_kernels("rebuild")
        for server in servers:
            server.requests.clear()
        self.hutch(*"verify t.hutch --rebuild --steps host".split())
        self.assertIn("installing", self.errors)
        self.assertEqual([each for server in servers for each in server.requests], [])


class PipProject(Languages):
    def setUp(self) -> None:
        super().setUp()
        self.index, self.storage = Server(self), Server(self)
        self.env = {k: v for k, v in self.env.items() if not k.startswith(("PIP_", "UV_"))}
        self.env["PIP_CONFIG_FILE"] = str(self.folder / "pip.conf")
        self.write(
            "pip.conf", f"[global]\nindex-url = http://me:hunter2@{self.index.host}/simple\n"
        )
        self.spec(packages=["python3"], pip="requirements.txt", command=["/usr/local/bin/greet"])

    def publish(self, name: str, file: str, content: bytes, shows_hash: bool = True) -> str:
        """Returns the option that pins it."""
        self.storage.files[f"/{file}"] = content
        page, digest = f"/simple/{name.replace('_', '-')}/", sha256(content)
        address = f"{self.storage.url}/{file}{f'#sha256={digest}' * shows_hash}"
        anchor = f'<a href="{address}">{file}</a>\n'
        self.index.files[page] = self.index.files.get(page, b"") + anchor.encode()
        return f" \\\n    --hash=sha256:{digest}"

    def wheel(
        self,
        name: str,
        tag: str = "py3-none-any",
        code: str = "",
        metadata: str = "",
        shows_hash: bool = True,
        version: str = "1.0",
    ) -> str:
        info, out = f"{name}-{version}.dist-info", io.BytesIO()
        files = {
            f"{name}.py": f"TAG = {tag!r}  # {self.unique}\n{code}",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + metadata,
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name}={name}:main\n",
        }
        with zipfile.ZipFile(out, "w") as archive:
            for path, text in files.items():
                archive.writestr(path, text)
            archive.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in files))
        return self.publish(name, f"{name}-{version}-{tag}.whl", out.getvalue(), shows_hash)

    def sdist(self, name: str, files: dict[str, str]) -> str:
        record = f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0\n\n{self.unique}"
        entries = {f"{name}-1.0/{k}": v for k, v in (files | {"PKG-INFO": record}).items()}
        return self.publish(name, f"{name}-1.0.tar.gz", tar(entries, "gz"))

    def pinned(self) -> list[str]:
        (pin,) = (each for each in self.lock()["inputs"] if each["kind"] == "pip")
        return [file["name"] for file in pin["files"]]


def pyproject(name: str, backend: str = "setuptools", more: str = "") -> str:
    modules = {"setuptools": "setuptools.build_meta", "hatchling": "hatchling.build"}
    return (
        f'[build-system]\nrequires = ["{backend}"]\n'
        f'build-backend = "{modules.get(backend, re.split("[<>]", backend)[0])}"\n'
        f'[project]\nname = "{name}"\nversion = "1.0"\n{more}'
    )


class NpmProject(Languages):
    def setUp(self) -> None:
        super().setUp()
        self.registry = Server(self)
        self.env = {k: v for k, v in self.env.items() if not k.lower().startswith("npm_config")}
        self.env |= {"NPM_CONFIG_USERCONFIG": str(self.folder / "npmrc"), "TOKEN": "hunter2"}
        self.write(
            "npmrc", f"registry={self.registry.url}/\n//{self.registry.host}/:_authToken=${{TOKEN}}"
        )
        self.spec(npm="app/package-lock.json", files=[{"from": "app", "to": "/app"}])

    def package(
        self, name: str, version: str, files: dict[str, str] | None = None, **fields: Any
    ) -> Json:
        """Publishes it, and returns its entry for package-lock.json."""
        manifest = {"name": name, "version": version, "scripts": {"install": "touch ran"}} | fields
        content = tar(
            {
                "package/package.json": json.dumps(manifest),
                "package/index.js": f"// {name} {version} {self.unique}",
            }
            | (files or {}),
            "gz",
        )
        path = f"/{name}/-/{name.split('/')[-1]}-{version}.tgz"
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}"
        listing = f"/{name.replace('/', '%2f')}"
        page = json.loads(self.registry.files.get(listing, '{"versions": {}}'))
        dist = {"tarball": self.registry.url + path, "integrity": integrity}
        page["versions"][version] = manifest | {"dist": dist}
        self.registry.files |= {path: content, listing: json.dumps(page).encode()}
        return {"version": version, "integrity": integrity} | fields

    def write_lock(self, project: Json, packages: Json, others: Json | None = None) -> None:
        packages = {f"node_modules/{folder}": entry for folder, entry in packages.items()}
        document = {"lockfileVersion": 3, "packages": {"": project} | packages | (others or {})}
        self.write("app/package-lock.json", json.dumps(document))
