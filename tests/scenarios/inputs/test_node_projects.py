"""`npm` beyond a flat list of tarballs: workspaces, git, install scripts, and steps that use it."""

import json
import os

import pytest
from languages import NpmProject

pytestmark = pytest.mark.needs("fsck.erofs")

LOCK = "app/package-lock.json"
OWN = [{"from": "app", "to": "/app"}]
ADD_ON = """#include <node_api.h>
NAPI_MODULE_INIT() { napi_value v; napi_create_int32(env, 42, &v); return v; }
"""


class Node(NpmProject):
    def test_workspaces_commits_and_a_step_with_the_development_dependencies(self) -> None:
        manifest = {"name": "far", "version": "3.0.0", "files": ["index.js"]}
        manifest |= {"scripts": {"prepare": "exit 1"}}
        commit = self.commit(
            "far", {"package.json": json.dumps(manifest), "index.js": "", "unlisted.js": ""}
        )
        tool = {"package/tool": "#!/usr/bin/env node\nconsole.log(require.resolve('lib'))"}
        self.write("app/libs/a/cli.js", "")
        self.write_lock(
            {"devDependencies": {"tool": "1"}, "optionalDependencies": {"mac": "1"}},
            {
                "@team/a": {"link": True, "resolved": "libs/a"},
                "far": {
                    "version": "3.0.0",
                    "resolved": f"git+https://git.example.org/far#{commit}",
                },
                "lib": self.package("lib", "2.0.0") | {"dev": True},
                "tool": self.package(
                    "tool", "1.0.0", tool, bin={"tool": "tool"}, dependencies={"lib": "2"}, dev=True
                ),
                "mac": self.package(
                    "mac", "1.0.0", os=["darwin"], optional=True, dependencies={"its": "1"}
                ),
                "its": self.package("its", "1.0.0", optional=True),
            },
            {
                "libs/a": {"dependencies": {"lib": "1", "far": "*"}, "bin": {"a": "cli.js"}},
                "libs/a/node_modules/lib": self.package("lib", "1.0.0"),
            },
        )
        self.spec(npm=LOCK, files=OWN, build=[{"uses": ["npm"], "run": "tool >/out/where"}])
        self.hutch("lock")
        self.forget_inputs()
        self.assertEqual(self.libraries(), ["pkg:npm/far@3.0.0", "pkg:npm/lib@1.0.0"])
        root = self.root()
        modules = root / "app/node_modules"
        self.assertEqual((root / "where").read_text(), "/app/node_modules/lib/index.js\n")
        self.assertEqual(sorted(os.listdir(modules)), [".bin", "@team", "far"])
        self.assertEqual(sorted(os.listdir(modules / "far")), ["index.js", "package.json"])
        self.assertEqual(os.readlink(modules / "@team/a"), "../../libs/a")
        self.assertEqual(os.readlink(modules / ".bin/a"), "../@team/a/cli.js")
        self.assertIn("lib 1.0.0", (root / "app/libs/a/node_modules/lib/index.js").read_text())

    def publish_stub(self) -> None:
        fields = {"bin": {"agent": "agent"}, "hasInstallScript": True}
        scripts = {"postinstall": "rm agent && cp /usr/bin/true agent"}
        agent = self.package("agent", "1.0.0", {"package/agent": "stub"}, scripts=scripts, **fields)
        other = self.package("other", "1.0.0", hasInstallScript=True)
        self.write_lock(
            {"dependencies": {"agent": "1", "other": "1"}}, {"agent": agent, "other": other}
        )

    def test_a_command_that_waits_for_its_install_script_names_the_line_to_add(self) -> None:
        self.publish_stub()
        self.refuses("/agent/agent is a stub until the install script of agent has run", "build")
        self.assertIn('npm: {lock: app/package-lock.json, scripts: ["agent"]}', self.errors)
        self.spec(npm={"lock": LOCK, "scripts": ["agent"]}, files=OWN)
        self.goes_to_a_microvm("running npm's install scripts")

    @pytest.mark.slow
    def test_it_works_once_it_is_named_and_no_other_script_runs(self) -> None:
        self.publish_stub()
        command = ["/app/node_modules/.bin/agent"]
        self.spec(npm={"lock": LOCK, "scripts": ["agent"]}, files=OWN, command=command)
        root = self.root()
        self.assertEqual((root / command[0][1:]).read_bytes()[:4], b"\x7fELF")
        self.assertEqual(list(root.rglob("ran")), [])

    @pytest.mark.slow
    def test_a_script_as_the_command_is_not_trusted_without_its_install_script(self) -> None:
        stub = {"package/agent": "#!/usr/bin/jq\n"}
        agent = self.package("agent", "1.0.0", stub, bin={"agent": "agent"}, hasInstallScript=True)
        self.write_lock({"dependencies": {"agent": "1"}}, {"agent": agent})
        self.hutch("build")
        self.spec(npm=LOCK, files=OWN, command=["/app/node_modules/.bin/agent"])
        self.refuses("is the command, and may be a stub", "build")

    @pytest.mark.slow
    def test_development_dependencies_are_in_the_image_on_request(self) -> None:
        self.write_lock(
            {"devDependencies": {"tool": "1"}}, {"tool": self.package("tool", "1.0.0", dev=True)}
        )
        self.assertEqual(self.libraries(), [])
        self.spec(npm={"lock": LOCK, "dev": True}, files=OWN)
        self.refuses("with dev is not pinned in the lock", "build", "--locked")
        self.assertEqual(self.libraries(), ["pkg:npm/tool@1.0.0"])

    @pytest.mark.slow
    def test_a_commit_that_only_its_prepare_script_completes_is_refused(self) -> None:
        manifest = {"name": "far", "version": "1.0.0", "main": "dist/index.js"}
        manifest_text = json.dumps(manifest | {"scripts": {"prepare": "tsc"}})
        address = (
            f"git+https://git.example.org/far#{self.commit('far', {'package.json': manifest_text})}"
        )
        self.write_lock(
            {"dependencies": {"far": "*"}}, {"far": {"version": "1.0.0", "resolved": address}}
        )
        self.refuses("only its `prepare` script would make dist/index.js", "build")

    @pytest.mark.slow
    def test_an_add_on_is_compiled_reproducibly_and_loads(self) -> None:
        gyp = json.dumps({"targets": [{"target_name": "fast", "sources": ["fast.c"]}]})
        files = {"package/binding.gyp": gyp, "package/fast.c": ADD_ON}
        fast = self.package("fast", "1.0.0", files, scripts={}, hasInstallScript=True)
        self.write_lock({"dependencies": {"fast": "1"}}, {"fast": fast})
        self.spec(
            packages=["nodejs"],
            npm={"lock": LOCK, "scripts": ["fast"]},
            command=["node", "-p", "require('fast/build/Release/fast.node')"],
        )
        self.assertEqual(list((self.root("--check") / "node_modules").rglob("*.o")), [])
        self.assertEqual(self.output(), "42\n")
