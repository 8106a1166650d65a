"""`pip` and `npm` against an index and a registry on loopback."""

import base64
import hashlib
import os

import pytest
from languages import NpmProject, PipProject
from web import Server, sha256, status

pytestmark = pytest.mark.needs("fsck.erofs")


class Pip(PipProject):
    def test_the_right_wheels_are_installed_and_run(self):
        code = "import fast_lib\ndef main(): print(fast_lib.TAG)\n"
        tags = ["py3-none-any", "cp39-abi3-manylinux2014_x86_64", "cp39-abi3-win_amd64"]
        self.write(
            "requirements.txt",
            f"greet==1.0{self.wheel('greet', code=code, metadata='Requires-Dist: fast-lib')}\n"
            f"Fast.Lib==1{''.join(self.wheel('fast_lib', t, shows_hash=False) for t in tags)}\n"
            f"colours==1.0 ; sys_platform == 'win32'{self.wheel('colours')}\n"
            f"windows==1.0 ; sys_platform == 'win32'{self.wheel('windows', tags[2])}\n",
        )
        self.hutch("lock")
        self.forget_inputs()
        root = self.root()
        self.assertEqual(list(root.rglob("colours*")), [])
        self.assertEqual(self.hutch("run", "--emulate", "t.hutch"), f"{tags[1]}\n")
        self.assertEqual(set(self.index.headers_sent("Authorization")), {"Basic bWU6aHVudGVyMg=="})
        self.assertEqual(self.storage.headers_sent("Authorization"), [])
        self.assertNotRegex((self.folder / "hutch.lock").read_text(), "hunter2|127.0.0.1")

    def test_pip_runs_in_the_microvm(self):
        self.write("requirements.txt", f"greet==1.0{self.wheel('greet')}\n")
        self.goes_to_a_microvm("installing wheels")

    @pytest.mark.slow
    @pytest.mark.image("python")
    def test_pip_gives_the_same_there(self):
        self.write("requirements.txt", f"greet==1.0{self.wheel('greet')}\n")
        self.is_the_same_in_a_microvm()

    def test_a_folder_of_wheels_and_a_changed_file(self):
        greet, other = self.wheel("greet"), self.wheel("other")
        for path, content in self.storage.files.items():
            self.write(f"wheels{path}", content)
        head = "--no-index\n--find-links wheels\n"
        self.write("requirements.txt", f"{head}greet==1.0{greet}\n")
        self.hutch("lock")
        self.write(
            "requirements.txt", f"{head}# a comment\ngreet == 1.0{greet}\n".replace("\n", "\r\n")
        )
        self.assertEqual((self.hutch("lock"), self.errors), ("", ""))
        self.write("requirements.txt", f"{head}greet==1.0{greet}\nother==1.0{other}\n")
        self.refuses("requirements.txt has changed since it was locked", "build", "--locked")
        self.assertEqual(self.hutch("lock"), "added   pip other 1.0-py3-none-any.whl\n")
        self.assertEqual(self.index.requests, [])

    def test_what_cannot_be_pinned_is_refused(self):
        wrong = f" --hash=sha256:{'0' * 64}"
        self.wheel("shown"), self.wheel("silent", shows_hash=False)
        for cause, line in {
            "is not among those listed for shown": f"shown==1.0{wrong}",
            "which is not the pinned one": f"silent==1.0{wrong}",
            "no wheel of absent 1.0 was found": f"absent==1.0{wrong}",
            "is for Python 3.": f"old==1.0{self.wheel('old', 'cp38-cp38-manylinux1_x86_64')}",
        }.items():
            self.write("requirements.txt", line)
            self.refuses(cause)
        self.spec(pip="requirements.txt")
        self.refuses("add python3 to `packages`")

    def test_a_dependency_that_the_file_omits_fails_the_build(self):
        pin = self.wheel("greet", metadata="Requires-Dist: forgotten")
        self.write("requirements.txt", f"greet==1.0{pin}\n")
        self.refuses("greet needs forgotten, which requirements.txt omits", "build")

    @pytest.mark.slow
    def test_what_an_extra_needs_counts_only_if_it_is_asked_for(self):
        greet = self.wheel("greet", metadata='Requires-Dist: lib[fast] ; extra == "all"')
        lib = self.wheel("lib", metadata='Requires-Dist: forgotten ; extra == "fast"')
        self.write("requirements.txt", f"greet==1.0{greet}\nlib==1.0{lib}\n")
        self.hutch("build")
        self.write("requirements.txt", f"greet[all]==1.0{greet}\nlib==1.0{lib}\n")
        self.hutch("lock")
        self.refuses("lib needs forgotten", "build")

    def test_overrides_are_installed_as_the_file_has_them(self):
        greet = self.wheel("greet", metadata="Requires-Dist: lib<1\nRequires-Dist: dropped")
        self.write(
            "requirements.txt",
            f"greet==1.0{greet}\nlib==1.0{self.wheel('lib')}\n"
            f"dropped==1.0 ; sys_platform == 'never'{self.wheel('dropped')}\n",
        )
        self.assertFalse((self.root() / "unmet").exists())
        self.assertIn("greet asks for lib (<1), and requirements.txt gives it 1.0", self.errors)
        self.assertIn(
            "greet asks for dropped (any), and requirements.txt gives it none", self.errors
        )
        self.assertEqual(self.libraries(), ["pkg:pypi/greet@1.0", "pkg:pypi/lib@1.0"])

    @pytest.mark.slow
    def test_setuptools_that_pip_compile_left_out_may_be_debians(self):
        pin = self.wheel("greet", metadata="Requires-Dist: setuptools")
        self.write("requirements.txt", f"greet==1.0{pin}\n\n# setuptools\n")
        self.refuses("--allow-unsafe, or add python3-setuptools to `packages`", "build")
        self.spec(packages=["jq", "python3", "python3-setuptools"], pip="requirements.txt")
        self.hutch("lock")
        self.assertEqual(self.libraries(), ["pkg:pypi/greet@1.0"])

    def test_a_folder_of_other_wheels_does_not_hide_the_index(self):
        pins = [f"{name}==1.0{self.wheel(name)}\n" for name in ("older", "rebuilt", "greet")]
        self.write("wheels/older-0.9-py3-none-any.whl", "another version")
        self.write("wheels/rebuilt-1.0-py3-none-any.whl", "another hash")
        local = "/greet-1.0-py3-none-any.whl"
        self.write(f"wheels{local}", self.storage.files[local])
        self.write("requirements.txt", "--find-links wheels\n" + "".join(pins))
        self.hutch("lock")
        self.assertEqual(len(self.pinned()), 3)
        self.forget_inputs()
        self.hutch("build")
        asked = {path for path, _ in self.index.requests}
        self.assertEqual(asked, {"/simple/older/", "/simple/rebuilt/"})

    def test_an_index_that_refuses_is_passed_over(self):
        bucket = Server(self)
        head = f"-i {bucket.url}\n--extra-index-url {self.index.url}/simple\n"
        windows = self.wheel("windows", "cp39-abi3-win_amd64")
        for code, name in {403: "other", 401: "greet"}.items():
            bucket.guard = lambda client, code=code: client.answer(code) or True
            lines = f"{name}==1.0{self.wheel(name)}\nwindows==1.0 ; os_name == 'nt'{windows}\n"
            self.write("requirements.txt", head + lines)
            self.hutch("lock")
            self.assertEqual(self.pinned(), [f"{name}-1.0-py3-none-any.whl"])
            self.assertEqual(self.errors.count("passing over an index"), code != 403)
        self.forget_inputs()
        self.assertEqual(self.libraries(), ["pkg:pypi/greet@1.0"])

    def test_poetrys_markers_do_not_hide_a_refusal(self):
        private = Server(self)
        private.guard = lambda client: client.answer(401) or True
        marker = 'python_version >= "3.9" and python_version < "4.0"'
        line = f"own==1.0 ; {marker} --hash=sha256:{'0' * 64}"
        for option in ("--index-url", "--extra-index-url"):
            self.write("requirements.txt", f"{option} {private.url}\n{line}\n")
            self.refuses("/own/ refused access (HTTP 401)")

    def test_the_file_gets_only_the_variables_that_the_user_names(self):
        index = f"--index-url http://me:${{TOKEN}}@{self.index.host}/${{FEED}}/simple\n"
        self.write("requirements.txt", f"{index}greet==1.0{self.wheel('greet')}\n")
        self.index.files["/s3cret/simple/greet/"] = b'<a href="greet-1.0-py3-none-any.whl">'
        self.env |= {"TOKEN": "hunter2", "FEED": "s3cret"}
        self.refuses("add --expand TOKEN")
        self.refuses("add --expand FEED", "build", "--expand", "TOKEN")
        self.assertEqual(self.index.requests, [])

        lock = ["lock", "--expand", "TOKEN", "--expand", "FEED"]
        self.refuses("/${FEED}/simple/greet/ does not exist", *lock)
        self.assertNotRegex(self.errors, "hunter2|s3cret")
        self.index.faults["/s3cret/simple/greet/"] = [status(403)]
        self.refuses("/${FEED}/simple/greet/ refused access", *lock)
        self.index.files["/s3cret/simple/greet/"] = self.index.files["/simple/greet/"]
        self.hutch(*lock)
        self.assertEqual(set(self.index.headers_sent("Authorization")), {"Basic bWU6aHVudGVyMg=="})

    def test_no_line_of_the_file_gets_the_signing_key(self):
        self.hutch("key", "new", "-o", "ci.key")
        key, pin = (self.folder / "ci.key").read_text().splitlines()[1], self.wheel("greet")
        secrets = {"HUTCH_SIGNING_KEY": key, "COPY": key, "HUTCH_KEY_PASSWORD": "sesame"}
        self.env |= secrets | {"PASSWORD": "sesame"}
        for name in [*secrets, "PASSWORD"]:
            place = f"{self.index.url}/${{{name}}}"
            for line in (
                f"--index-url {place}\ngreet==1.0",
                f"--extra-index-url {place}\nother==1.0",
                f"--find-links {place}\ngreet==1.0",
                f"--find-links ${{{name}}}\ngreet==1.0",
                f"greet @ {place}/greet-1.0-py3-none-any.whl",
            ):
                self.write("requirements.txt", f"{line}{pin}\n")
                self.refuses(f"{name} is for a signing key")
                self.assertNotIn(self.env[name], self.errors)
            self.refuses(f"{name} is for a signing key", "lock", "--expand", name)
        self.assertEqual({path for path, _ in self.index.requests} - {"/simple/other/"}, set())

    def test_an_images_names_go_only_to_an_index_that_the_user_chose(self):
        self.write("requirements.txt", f"greet==1.0{self.wheel('greet')}\n")
        self.hutch("build")
        self.forget_inputs()
        export = ["export", "t.hutch", "--as", "sources", "-o", "sources.tar"]
        self.write("pip.conf", "")
        self.env["https_proxy"] = self.index.url  # so that a guess would go nowhere else
        self.refuses("set PIP_INDEX_URL to the place that may be asked", *export)

    def test_a_wheel_is_required_or_left_out_as_its_marker_says(self):
        here, elsewhere = 'python_version >= "3.9"', 'sys_platform == "win32"'
        absent = f"absent==1.0 ; {{}} --hash=sha256:{'0' * 64}\n"
        present = f"greet==1.0{self.wheel('greet')}\n"
        for others in ("", present):
            self.write("requirements.txt", absent.format(here) + others)
            self.refuses("no wheel of absent 1.0 was found")

        unused = f"colours==1.0 ; {elsewhere}{self.wheel('colours')}\n"
        self.write("requirements.txt", absent.format(elsewhere) + present + unused)
        self.assertEqual(self.libraries(), ["pkg:pypi/greet@1.0"])
        self.assertEqual(self.pinned(), ["greet-1.0-py3-none-any.whl"])


class Npm(NpmProject):
    def test_the_tree_is_laid_out_as_the_file_says(self):
        old = self.package("lib", "1.0.0")
        self.write_lock(
            {
                "dependencies": {"@team/tool": "^1", "lib": "^2.0.0-0", "alias": "npm:lib@1"},
                "optionalDependencies": {"for-windows": "1", "for-musl": "1"},
                "devDependencies": {"tester": "1"},
            },
            {
                "@team/tool": self.package(
                    "@team/tool", "1.2.0", dependencies={"lib": "^1"}, bin={"tool": "index.js"}
                ),
                "@team/tool/node_modules/lib": old,
                "alias": old | {"name": "lib"},
                "lib": self.package("lib", "2.0.0-rc.1") | {"hasInstallScript": True},
                "for-windows": {"version": "1.0.0", "optional": True, "os": ["win32"]},
                "for-musl": {"version": "1.0.0", "optional": True, "libc": ["musl"]},
                "tester": {"version": "1.0.0", "dev": True},
            },
        )
        self.hutch("lock")
        self.assertIn("lib@2.0.0-rc.1 has an install script", self.errors)
        self.assertEqual(self.registry.headers_sent("Authorization"), ["Bearer hunter2"] * 3)
        self.forget_inputs()

        modules = self.root() / "app/node_modules"
        self.assertEqual(sorted(os.listdir(modules)), [".bin", "@team", "alias", "lib"])
        for folder, text in {
            "lib": "lib 2.0.0-rc.1",
            "alias": "lib 1.0.0",
            "@team/tool/node_modules/lib": "lib 1.0.0",
        }.items():
            self.assertIn(text, (modules / folder / "index.js").read_text())
        self.assertEqual(os.readlink(modules / ".bin/tool"), "../@team/tool/index.js")
        self.assertEqual(list(modules.rglob("ran")), [])

    def test_npm_runs_in_the_microvm(self):
        self.write_lock({"dependencies": {"lib": "1"}}, {"lib": self.package("lib", "1.0.0")})
        self.goes_to_a_microvm("installing npm's packages")

    @pytest.mark.slow
    @pytest.mark.image("python")
    def test_npm_gives_the_same_there(self):
        tool = self.package("tool", "1.0.0", bin={"tool": "index.js"})
        self.write_lock({"dependencies": {"tool": "1"}}, {"tool": tool})
        self.is_the_same_in_a_microvm()

    def test_a_bundled_entry_may_not_name_a_folder_to_prepare(self):
        inner = {"inBundle": True, "version": "file:/build/node_modules/lib"}
        packages = {"lib": self.package("lib", "1.0.0"), "lib/node_modules/inner": inner}
        self.write_lock({"dependencies": {"lib": "1"}}, packages)
        self.refuses("names a place")

    def test_a_tarball_that_fails_its_integrity_never_enters_the_store(self):
        self.write_lock({}, {"lib": self.package("lib", "1.0.0")})
        self.registry.files["/lib/-/lib-1.0.0.tgz"] = self.unique.encode()
        self.refuses("does not match its `integrity`")
        self.assertFalse(self.stored(sha256(self.unique.encode())).exists())

    def test_a_feed_that_gives_only_sha1_is_held_to_the_locks_own_digest(self):
        entry, path = self.package("lib", "1.0.0"), "/lib/-/lib-1.0.0.tgz"

        def with_sha1():
            digest = hashlib.sha1(self.registry.files[path]).digest()
            return entry | {"integrity": f"sha1-{base64.b64encode(digest).decode()}"}

        self.write_lock({"dependencies": {"lib": "1"}}, {"lib": with_sha1()})
        self.assertEqual(self.libraries(), ["pkg:npm/lib@1.0.0"])
        pinned = self.lock()["inputs"][0]["files"][0]["sha256"]
        self.assertEqual(pinned, sha256(self.registry.files[path]))

        self.forget_inputs()
        self.package("lib", "1.0.0", description="other content")
        self.refuses("does not match its `integrity`: found sha1-", "lock", "--update")
        self.write_lock({"dependencies": {"lib": "1"}}, {"lib": with_sha1()})
        self.refuses("has the wrong content")

    def test_a_registrys_login_goes_to_other_paths_of_its_host_only(self):
        elsewhere, group = Server(self), f"//{self.registry.host}/group/npm/"
        self.write(
            "npmrc",
            f"@team:registry=http:{group}\n{group}:username=me\n{group}:_password=aHVudGVyMg==\n",
        )
        entries = {}
        for name, server in {"near": self.registry, "far": elsewhere}.items():
            entry, path = self.package(f"@team/{name}", "1.0.0"), f"/project/{name}.tgz"
            server.files[path] = self.registry.files[f"/@team/{name}/-/{name}-1.0.0.tgz"]
            entries[f"@team/{name}"] = entry | {"resolved": server.url + path}
        self.write_lock({}, entries)
        self.hutch("lock")
        sent = {path: headers.get("Authorization") for path, headers in self.registry.requests}
        self.assertEqual(sent["/project/near.tgz"], "Basic bWU6aHVudGVyMg==")
        self.assertEqual([path for path, _ in elsewhere.requests], ["/project/far.tgz"])
        self.assertEqual(elsewhere.headers_sent("Authorization"), [])

    def test_platforms_as_words_and_a_libc_that_only_the_tarball_names(self):
        def native(name, **fields):
            entry = self.package(name, "1.0.0", **fields) | {"optional": True}
            return {key: value for key, value in entry.items() if key != "libc"}

        entries = {
            "gnu": native("gnu", os="linux", libc=["glibc"]),
            "mac": native("mac", os="darwin"),
            "musl": native("musl", os=["linux"], libc="musl"),
        }
        self.write_lock({}, {})
        self.hutch("lock")
        self.set_lock_format(1)
        self.write_lock({"optionalDependencies": dict.fromkeys(entries, "1")}, entries)
        self.hutch("lock")
        self.assertEqual(self.libraries(), ["pkg:npm/gnu@1.0.0", "pkg:npm/mac@1.0.0"])
        self.hutch("lock", "--update")
        self.assertEqual(self.libraries(), ["pkg:npm/gnu@1.0.0"])

    @pytest.mark.slow
    def test_the_sbom_of_a_released_image_has_what_a_package_bundles(self):
        self.write_lock({}, {})
        self.run_tool("lock-of-format-1")
        inner = {"package/node_modules/inner/package.json": '{"version": "3.0.0"}'}
        bundles = {"dependencies": {"inner": "3"}, "bundleDependencies": ["inner"]}
        self.write_lock(
            {"dependencies": {"outer": "2"}},
            {
                "outer": self.package("outer", "2.0.0", inner, **bundles),
                "outer/node_modules/inner": {"version": "3.0.0", "inBundle": True},
            },
        )
        self.hutch("lock")
        self.assertEqual(self.libraries(), ["pkg:npm/outer@2.0.0"])
        self.assertIn("pkg:npm/inner@3.0.0", self.hutch("inspect", "t.hutch", "--format", "sbom"))

    def test_the_projects_npmrc_gets_only_the_variables_that_the_user_names(self):
        self.write_lock({}, {"lib": self.package("lib", "1.0.0")})
        self.env |= {"OTHER": "s3cret", "HUTCH_SIGNING_KEY": "the key"}
        self.write("app/.npmrc", f"registry={self.registry.url}/${{HUTCH_SIGNING_KEY}}")
        self.refuses("HUTCH_SIGNING_KEY is for a signing key")
        self.write("app/.npmrc", f"registry={self.registry.url}/${{OTHER}}")
        self.refuses("add --expand OTHER")
        self.write("app/.npmrc", f"//{self.registry.host}/:_authToken=${{OTHER}}")
        self.refuses("add --expand OTHER")
        self.assertEqual(self.registry.requests, [])
        self.hutch("lock", "--expand", "OTHER")
        self.assertEqual(self.registry.headers_sent("Authorization"), ["Bearer s3cret"])

        self.write("app/.npmrc", f"registry={self.registry.url}/${{OTHER}}")
        self.refuses("/${OTHER}/lib/-/lib-1.0.0.tgz does not", "lock", "--update", "--expand=OTHER")

    def test_an_images_names_go_only_to_a_registry_that_the_user_chose(self):
        self.write_lock({"dependencies": {"lib": "1"}}, {"lib": self.package("lib", "1.0.0")})
        self.hutch("build")
        self.forget_inputs()
        self.write("npmrc", "")
        self.env["https_proxy"] = self.registry.url  # so that a guess would go nowhere else
        export = ["export", "t.hutch", "--as", "sources", "-o", "sources.tar"]
        self.refuses("set NPM_CONFIG_REGISTRY to the place that may be asked", *export)

    def test_bundled_packages_are_installed_and_listed(self):
        self.write_lock({}, {})
        self.hutch("lock")
        self.set_lock_format(1)

        inner = {"package/node_modules/@in/ner/package.json": '{"version": "3.0.0"}'}
        bundles = {"dependencies": {"@in/ner": "3"}, "bundleDependencies": ["@in/ner"]}
        bundled = {"inBundle": True}
        self.write_lock(
            {"dependencies": {"own": "1", "outer": "2"}, "bundleDependencies": ["own"]},
            {
                "own": self.package("own", "1.0.0", dependencies={"nested": "1"}) | bundled,
                "own/node_modules/nested": self.package("nested", "1.1.0") | bundled,
                "outer": self.package("outer", "2.0.0", inner, **bundles),
                "outer/node_modules/@in/ner": {"version": "3.0.0"} | bundled,
            },
        )
        self.refuses("would leave out own@1.0.0", "build")
        self.assertIn("hutch lock --update", self.errors)

        self.hutch("lock", "--update")
        names = ["%40in/ner@3.0.0", "nested@1.1.0", "outer@2.0.0", "own@1.0.0"]
        self.assertEqual(self.libraries(), [f"pkg:npm/{name}" for name in names])
        modules = self.root() / "app/node_modules"
        self.assertIn("nested 1.1.0", (modules / "own/node_modules/nested/index.js").read_text())
        self.assertTrue((modules / "outer/node_modules/@in/ner/package.json").exists())
