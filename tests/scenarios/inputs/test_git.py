"""`git` entries: fetched with the user's own git, from folders and from servers on loopback."""

import gzip
import json
import os
import shutil
import socket
import ssl
import subprocess
import time
from urllib.parse import urlsplit

import pytest
from web import Project, Server, status

pytestmark = pytest.mark.needs("git", "fsck.erofs")

LOGIN = "Basic bWU6aHVudGVyMg=="  # me:hunter2


class Repository(Project):
    """The repository `lib` has one commit, `first`, with the tag v1."""

    def setUp(self):
        super().setUp()
        self.env = {k: v for k, v in self.env.items() if not k.startswith(("GIT_", "SSH_"))}
        self.env |= {"HOME": str(self.folder), "GIT_CONFIG_NOSYSTEM": "1"}
        self.write(".gitconfig", "[user]\nname = test\nemail = test@example.org\n")
        self.create()

    def create(self, *options):
        self.run_tool("git", "init", "-q", "-b", "main", *options, "lib")
        self.write("lib/.gitattributes", "* eol=crlf\n")
        self.write("lib/src/run", "#!/usr/bin/jq\n")
        (self.folder / "lib/src/run").chmod(0o755)
        (self.folder / "lib/src/alias").symlink_to("run")
        self.first = self.commit(f"{self.unique}\n")
        self.git("tag", "-a", "-m", "first", "v1")

    def git(self, *arguments):
        return self.run_tool("git", "-C", "lib", *arguments)

    def configure(self, key, value):
        self.run_tool("git", "config", "--global", key, value)

    def commit(self, text, *options):
        self.write("lib/src/text", text)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "a change", *options)
        return self.git("rev-parse", "HEAD")

    def program(self, name, script):
        self.write(name, f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)
        return str(self.folder / name)

    def use(self, source="lib", **more):
        self.spec(files=[{"git": source, "to": "/lib1"} | more])

    def pins(self, commit, source="lib", **more):
        """Locks the entry, though the lock may pin it already."""
        if (self.folder / "hutch.lock").exists():
            self.write("hutch.lock", json.dumps(self.lock() | {"inputs": []}))
        self.use(source, **more)
        self.hutch("lock")
        self.assertEqual(self.lock()["inputs"][0]["revision"], commit)

    def serve(self, login=None, context=None, is_old=False):
        """Serves the folder's repositories with git's own HTTP backend, and gives lib's address."""

        def backend(client):
            body = client.rfile.read(int(client.headers.get("Content-Length", 0)))
            if login and client.headers.get("Authorization") != login:
                client.answer(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
                return True
            if client.headers.get("Content-Encoding") == "gzip":
                body = gzip.decompress(body)
            settings = {
                "GIT_PROJECT_ROOT": str(self.folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": "" if is_old else client.headers.get("Git-Protocol", ""),
                "REQUEST_METHOD": client.command,
                "PATH_INFO": client.route,
                "QUERY_STRING": urlsplit(client.path).query,
                "CONTENT_TYPE": client.headers.get("Content-Type", ""),
            }
            output = subprocess.run(
                ["git", "http-backend"], input=body, env=self.env | settings, capture_output=True
            ).stdout
            head, content = output.split(b"\r\n\r\n", 1)
            self.sent += content
            client.answer(200, content, dict(h.split(": ") for h in head.decode().split("\r\n")))
            return True

        self.server, self.sent = Server(self, context), b""
        self.server.guard = backend
        return f"{self.server.url}/lib"


@pytest.mark.sanitize
class Pins(Repository):
    def test_refs_resolve_to_commits(self):
        second = self.commit("second")
        for ref, commit in {"v1": self.first, "main": second, self.first: self.first}.items():
            self.use(ref=ref)
            self.hutch("lock")
            self.assertEqual(self.lock()["inputs"][0]["revision"], commit)
        self.use(ref="v2")
        self.refuses("no branch or tag named v2")
        self.git("branch", "v1")
        self.use(ref="v1")
        self.refuses("both a tag and a branch")

    def test_a_path_that_is_no_repository_is_named(self):
        for source in ("absent", "lib/src", "example.org/lib.git"):
            self.use(source)
            self.refuses("there is no repository at")

    def test_a_branch_cannot_pose_as_a_commit(self):
        self.commit("second")
        self.git("update-ref", f"refs/heads/{self.first}", "HEAD")
        self.use(ref=self.first)
        self.hutch("lock")
        self.assertEqual(self.lock()["inputs"][0]["revision"], self.first)

    def test_over_http_with_a_login_the_pin_outlasts_a_moved_ref(self):
        self.git("branch", "release")
        self.use(self.serve(login=LOGIN), ref="release", **{"from": "src"})
        self.refuses("credential helpers")
        helper = "!f() { echo username=me; echo password=hunter2; }; f"
        self.run_tool("git", "config", "--global", "credential.helper", helper)
        self.hutch("lock")
        self.assertNotIn("hunter2", (self.folder / "hutch.lock").read_text())

        self.commit("rewritten", "--amend")
        self.git("branch", "-f", "release")
        self.forget_inputs()
        lib = self.root() / "lib1"
        self.assertEqual((lib / "text").read_bytes(), f"{self.unique}\n".encode())
        self.assertEqual(os.readlink(lib / "alias"), "run")
        self.assertEqual((lib / "run").stat().st_mode & 0o777, 0o755)

    def test_a_commit_that_is_gone_is_refused(self):
        self.use(ref="main")
        self.hutch("lock")
        self.git("tag", "-d", "v1")
        self.commit("rewritten", "--amend")
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("prune")
        self.forget_inputs()
        self.refuses(f"main has moved, and the locked commit {self.first} is gone", "build")

    def test_submodules_and_lfs_files_must_be_excluded(self):
        self.commit("version https://git-lfs.example.org/spec/v1\noid sha256:0\nsize 1\n")
        self.git("update-index", "--add", "--cacheinfo", f"160000,{self.first},vendor")
        self.git("commit", "-q", "-m", "a submodule")
        self.use()
        self.refuses("src/text is only a pointer to a file in Git LFS", "build")
        self.use(exclude=["text"])
        self.refuses(f"vendor is a submodule, at commit {self.first}", "build")
        self.use(exclude=["text", "vendor"])
        self.assertEqual(sorted(os.listdir(self.root() / "lib1")), [".gitattributes", "src"])

    def test_a_crafted_name_is_refused(self):
        listing = f"040000 tree {self.git('rev-parse', 'HEAD:src')}\t..\n"
        tree = subprocess.check_output(
            ["git", "mktree"], input=listing, text=True, cwd=self.folder / "lib"
        )
        self.git("tag", "crafted", self.git("commit-tree", "-m", "crafted", tree.strip()))
        self.use(ref="crafted")
        self.refuses("the unusable path ..")

    def test_the_tar_is_the_released_hutchs(self):
        """The digest is what the first release pins for this tree, odd modes and order included."""

        def put(kind, content):
            command = ["git", "hash-object", "-w", "--literally", "--stdin", "-t", kind]
            printed = subprocess.check_output(command, input=content, cwd=self.folder / "lib")
            return bytes.fromhex(printed.decode())

        def tree(*entries):
            return put("tree", b"".join(b"%s %s\0%s" % entry for entry in entries))

        text, empty = put("blob", b"text\r\n"), put("blob", b"")
        inner = tree((b"100644", b"caf\xe9 \n", empty), (b"120000", b"n" * 200, text))
        top = tree(
            (b"100664", b"a.b", text),
            (b"40000", b"a", inner),
            (b"100744", b"run", text),
            (b"100655", b"unsorted", text),
            (b"160000", b"module", bytes(range(1, 21))),
            (b"040000", b"hollow", tree()),
        )
        commit = self.git("commit-tree", "-m", "odd", top.hex())
        self.git("tag", "odd", commit)
        self.pins(commit, ref="odd")
        self.assertEqual(
            self.lock()["inputs"][0]["files"][0]["sha256"],
            "a1945a002eaeae4b0a2af84d15dd84aba8a97d3aa2be57217669352562e13b87",
        )


class WhereGitWorks(Repository):
    def test_a_shallow_clone(self):
        second = self.commit("second")
        self.run_tool("git", "clone", "-q", "--depth=1", f"file://{self.folder}/lib", "shallow")
        self.pins(second, "shallow")
        self.pins(second, f"file://{self.folder}/shallow", ref=second)

    def test_a_partial_clone_gives_what_it_has_and_runs_nothing_for_the_rest(self):
        second = self.commit("second")
        self.git("config", "uploadpack.allowFilter", "true")
        self.run_tool(
            "git", "clone", "-q", "--filter=blob:none", f"file://{self.folder}/lib", "part"
        )
        trap = self.program("trap", f"touch {self.folder}/ran")
        self.run_tool("git", "-C", "part", "config", "remote.origin.uploadpack", trap)
        self.env["GIT_NO_LAZY_FETCH"] = "0"
        self.pins(second, "part")
        self.use("part", ref="v1")
        self.refuses("this partial clone lacks some of the commit's files")
        self.assertFalse((self.folder / "ran").exists())

    @pytest.mark.root
    def test_another_users_repository_as_far_as_git_trusts_it(self):
        self.run_tool("chown", "-R", "12345", "lib")
        self.use()
        own = subprocess.run(["git", "ls-remote", "lib"], cwd=self.folder, env=self.env)
        if own.returncode != 0:  # newer ones fetch from anybody's
            self.refuses("dubious ownership")
        self.configure("safe.directory", "*")
        self.pins(self.first)

    def test_sha256(self):
        self.run_tool("rm", "-rf", "lib")
        self.create("--object-format=sha256")
        self.assertEqual(len(self.first), 64)
        url = self.serve()
        self.pins(self.first, url, ref=self.first)
        self.pins(self.first, url, ref="v1")
        self.forget_inputs()
        self.assertEqual((self.root() / "lib1/src/text").read_text(), f"{self.unique}\n")

    def test_a_login_in_netrc(self):
        self.write(".netrc", "machine 127.0.0.1 login me password hunter2\n")
        self.pins(self.first, self.serve(login=LOGIN))

    def test_the_token_that_ci_left_in_the_checkout_goes_to_its_address_only(self):
        url = self.serve(login=LOGIN)
        private = self.server
        self.run_tool("git", "init", "-q")
        header = [f"http.{private.url}/.extraheader", f"Authorization: {LOGIN}"]
        self.run_tool("git", "config", *header)
        self.pins(self.first, url)

        self.pins(self.first, self.serve())
        moved = {"Location": f"{self.server.url}/lib/info/refs?service=git-upload-pack"}
        private.faults["/moved/info/refs"] = [status(301, moved)] * 2
        self.use(f"{private.url}/moved")
        self.refuses("returned error: 301")
        self.assertEqual(self.server.headers_sent("Authorization"), [])

    def test_the_users_settings_for_this_folder_count_and_the_checkouts_own_do_not(self):
        url = self.serve(login=LOGIN)
        self.run_tool("git", "init", "-q")
        helper = self.program("helper", "echo username=me; echo password=hunter2")
        self.run_tool("git", "config", "credential.helper", helper)
        self.use(url)
        self.refuses("hutch never prompts")
        self.write("work.inc", f"[credential]\nhelper = {helper}\n")
        self.configure(f"includeIf.gitdir:{self.folder}/.git.path", "work.inc")
        self.pins(self.first, url)

    def test_passing_faults_are_tried_again_and_lasting_ones_are_not(self):
        def hang_up(client):
            client.close_connection = True

        url = self.serve()
        self.server.faults["/lib/info/refs"] = [status(503), hang_up]
        self.server.faults["/lib/git-upload-pack"] = [status(429)]
        self.pins(self.first, url)
        for code, attempts in {503: 4, 404: 1}.items():
            faults = self.server.faults["/down/info/refs"] = [status(code)] * 9
            self.use(f"{self.server.url}/down")
            self.refuses("git says: fatal:")
            self.assertEqual(9 - len(faults), attempts)

    def test_neither_history_nor_pull_requests_are_downloaded(self):
        self.commit(os.urandom(100_000).hex())
        self.git("update-ref", "refs/pull/1/head", "HEAD")
        second = self.commit("second")
        third = self.commit("third")
        url = self.serve()
        self.pins(third, url, ref="main")
        self.pins(second, url, ref=second)
        self.assertLess(len(self.sent), 20_000)
        self.assertNotIn(b"refs/pull", self.sent)

    def test_servers_that_give_no_commit_by_its_id_or_only_plain_files(self):
        second = self.commit("second")
        third = self.commit("third")
        self.pins(second, self.serve(is_old=True), ref=second)

        self.git("update-server-info")
        plain, top = Server(self), self.folder / "lib/.git"
        for path in top.rglob("*"):
            if path.is_file():
                plain.files[f"/{path.relative_to(top)}"] = path.read_bytes()
        self.pins(third, plain.url, ref="main")
        self.pins(second, plain.url, ref=second)

    def test_the_users_ssh_is_run_with_no_terminal_no_key_and_a_limit_on_files(self):
        self.env |= {"HUTCH_KEY_PASSWORD": "sesame", "GIT_SSH_VARIANT": "simple"}
        self.env["GIT_SSH_COMMAND"] = self.program(
            "ssh",
            "{ echo $1 $HUTCH_KEY_PASSWORD; ulimit -f; (: </dev/tty) && echo terminal; }"
            f' 2>/dev/null >{self.folder}/seen\nexec sh -c "$2"',
        )
        self.use(f"git@stand-in.invalid:{self.folder}/lib")
        self.run_tool("script", "-qec", ": </dev/tty && hutch lock", "/dev/null")
        self.assertEqual(self.lock()["inputs"][0]["revision"], self.first)
        self.assertEqual((self.folder / "seen").read_text(), f"git@stand-in.invalid\n{2**25}\n")

    @pytest.mark.needs("openssl")
    def test_a_private_ca_counts_and_no_redirect_leaves_tls(self):
        self.use()
        self.hutch("lock")  # Debian's mirror may need the usual certificates
        self.run_tool(
            *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(),
            *"-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert".split(),
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "cert", self.folder / "key")
        moved = {"Location": f"{self.serve()}/info/refs?service=git-upload-pack"}
        url = self.serve(context=context)
        self.use(url)
        self.refuses("name its file in SSL_CERT_FILE")
        self.env["SSL_CERT_FILE"] = str(self.folder / "cert")
        self.pins(self.first, url)
        self.server.faults["/moved/info/refs"] = [status(301, moved)] * 2
        self.use(f"{self.server.url}/moved")
        self.refuses('Protocol "http"')

    def test_from_a_hook_of_another_repository_and_with_no_hook_of_its_own(self):
        self.program("hooks/reference-transaction", f"touch {self.folder}/ran")
        self.configure("core.hooksPath", str(self.folder / "hooks"))
        self.run_tool("mkdir", "objects")
        self.env |= {"GIT_DIR": "absent", "GIT_OBJECT_DIRECTORY": str(self.folder / "objects")}
        self.pins(self.first)
        self.assertEqual(os.listdir(self.folder / "objects"), [])
        self.assertFalse((self.folder / "ran").exists())


class Strangers(Repository):
    def test_no_address_or_ref_runs_a_program_even_where_git_would_allow_it(self):
        trap = self.program("bin/git-remote-trap", f"touch {self.folder}/ran")
        self.env |= {"PATH": f"{self.folder}/bin:{self.env['PATH']}", "GIT_SSH_COMMAND": trap}
        self.configure("protocol.allow", "always")
        for source in (f"ext::{trap}", "trap::a", "trap://a", "-oA=b:c", "ssh://me@-oA=b/c"):
            self.use(source)
            self.refuses("not an address that hutch gives to git")
        self.use(f"--upload-pack={trap}")
        self.refuses("there is no repository at")
        for ref in (f"--upload-pack={trap}", "*", "main:refs/heads/other"):
            self.use(ref=ref)
            self.refuses("no branch or tag named")
        self.assertFalse((self.folder / "ran").exists())

    def test_an_image_alone_leads_to_no_folder_of_this_host(self):
        self.configure(f"url.{self.folder}/.insteadOf", "mirror:")
        for source, cause in {
            f"file://{self.folder}/lib": "give the checkout with --spec",
            "mirror:lib": "transport 'file' not allowed",
        }.items():
            self.use(source)
            self.hutch("build")
            self.forget_inputs()
            self.refuses(cause, "export", "t.hutch", "--as", "sources", "-o", "sources.tar")

    def test_an_image_alone_gets_no_login_that_is_set_for_every_address(self):
        self.configure("http.extraHeader", f"Authorization: {LOGIN}")
        self.use(self.serve(login=LOGIN))
        self.hutch("build")
        self.forget_inputs()
        answers = "echo username=me; echo password=hunter2"
        asked = self.program("ask", "case $1 in User*) echo me ;; *) echo hunter2 ;; esac")
        self.configure("credential.helper", self.program("helper", answers))
        self.configure("core.askPass", asked)
        self.env |= {"GIT_ASKPASS": asked, "SSH_ASKPASS": asked}
        self.write(".netrc", "default login me password hunter2\n")
        export = ["export", "t.hutch", "--as", "sources", "-o", "sources.tar"]
        self.refuses("hutch never prompts", *export)

    @pytest.mark.needs("ssh")
    def test_the_agent_is_not_forwarded(self):
        """The stand-in asks the real ssh only what it would do with those options."""
        self.write("ssh_config", "ForwardAgent yes\n")
        script = f'{shutil.which("ssh")} -G -F {self.folder}/ssh_config "$@" >{self.folder}/seen'
        self.program("bin/ssh", f"{script}\nexit 1")
        self.env["PATH"] = f"{self.folder}/bin:{self.env['PATH']}"
        self.use("git@stand-in.invalid:lib")
        self.refuses("git says")
        self.assertIn("forwardagent no", (self.folder / "seen").read_text())

    def test_a_login_from_the_users_settings_is_not_shown(self):
        self.serve(login=LOGIN)
        self.configure(f"url.http://s3cret@{self.server.host}/.insteadOf", "forge:")
        self.use("forge:lib")
        self.refuses("hutch never prompts")
        self.assertNotIn("s3cret", self.errors)


class Silence(Repository):
    def setUp(self):
        super().setUp()
        self.use()
        self.hutch("lock")
        self.listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(100)
        self.use(f"http://127.0.0.1:{self.listener.getsockname()[1]}/lib")

    def await_hang_up(self, connection):
        connection.settimeout(100)
        with connection:
            while connection.recv(4096):
                pass

    def give_up(self):
        self.refuses("git made no progress for 60 seconds")
        self.await_hang_up(self.listener.accept()[0])

    @pytest.mark.needs("faketime")
    def test_a_silent_server_is_given_up_on_a_fast_clock(self):
        self.prefix = ("faketime", "-f", "+0 x20")
        self.give_up()

    @pytest.mark.slow
    def test_a_silent_server_is_given_up_after_two_minutes(self):
        started = time.monotonic()
        self.give_up()
        self.assertGreater(time.monotonic() - started, 120)

    def test_no_part_of_git_outlives_a_killed_hutch(self):
        with self.start("lock") as process:
            connection, _ = self.listener.accept()
            process.kill()
        self.await_hang_up(connection)
