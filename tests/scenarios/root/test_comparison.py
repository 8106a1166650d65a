"""A root of thirty packages, beside what Debian's own tools install. docs/root.md has the result.

Each difference must be in one of the tables, so a new one is either mended or explained.
"""

import filecmp
import fnmatch
import json
import os
import subprocess
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.root,
    pytest.mark.needs("debootstrap", "fsck.erofs"),
    pytest.mark.timeout(3600),
]

PACKAGES = """aspell-en bubblewrap chromium curl default-jre-headless file gcc ghostscript git gnupg
    graphviz imagemagick less lua5.4 make nginx nodejs openssh-client perl php-cli poppler-utils
    postgresql procps python3 redis-server ruby sqlite3 tesseract-ocr vim wget""".split()

# Files and links that only the installation has, apart from those of packages that only it has.
ABSENT = {
    "documents": """/usr/share/doc/* /usr/share/man/* /usr/share/info/* /usr/share/locale/*
        /usr/share/bug/* /usr/share/doc-base/* /usr/share/lintian/* /usr/share/bash-completion/*
        /usr/share/zsh/* /usr/share/fish/* /etc/alternatives/*.gz /etc/alternatives/*-manual
        /usr/local/man /etc/motd /var/www/html/*""",
    "the package manager's records": """/etc/apt/* /etc/dpkg/* /var/lib/apt/* /var/lib/dpkg/*
        /var/cache/apt/* /var/cache/debconf/* /var/lib/ucf/* /var/lib/php/modules/* /var/log/*
        /var/lib/python/* /etc/python3/debian_config /var/lib/emacsen-common/* /var/lib/shells.state
        /var/lib/aspell/*.remove /var/lib/xfonts/* /etc/ca-certificates.conf
        /etc/dictionaries-common/* /var/cache/dictionaries-common/*""",
    "logins and services": """/etc/*shadow* /etc/passwd- /etc/group- /etc/sub?id* /etc/.pwd.lock
        /etc/pam.d/* /var/lib/pam/* /etc/security/opasswd /etc/environment /etc/profile /root/*
        /etc/locale.conf /etc/default/locale /etc/vconsole.conf /etc/fstab /etc/networks
        /etc/rc?.d/* /etc/systemd/* /var/lib/systemd/* /var/spool/mail""",
    "one machine's identity and data": """/etc/machine-id /var/lib/dbus/machine-id /etc/.java/*
        /etc/ssl/private/* /etc/postgresql/* /etc/postgresql-common/* /var/lib/postgresql/*""",
    "caches that programs do without": """/var/cache/fontconfig/* /var/cache/ldconfig/*
        */icon-theme.cache */giomodule.cache */immodules.cache /usr/share/fonts/X11/*""",
    "certificates by name": "/etc/ssl/certs/*.pem /etc/ssl/certs/*.[0-9]",
}
DIFFERENT = {
    "written for the guest": """/etc/passwd /etc/group /etc/hostname /etc/hosts /etc/resolv.conf
        /etc/nsswitch.conf /etc/debian_version /etc/os-release""",
    "the same facts, written otherwise": "/etc/ld.so.cache */java/cacerts */loaders.cache",
    "lists that scripts keep": "/etc/shells /etc/locale.gen /var/lib/aspell/*.compat",
}
ADDED = {"hutch's own": "/.hutch/* /etc/ssl/cert.pem"}
NOT_COMPARED = {"mounted": "/dev/* /proc/* /run/* /tmp/*", "checked by hash, not by date": "*.pyc"}


def unexplained(paths, table):
    patterns = " ".join([*table.values(), *NOT_COMPARED.values()]).split()
    return sorted(path for path in paths if not any(fnmatch.fnmatch(path, p) for p in patterns))


def files_of(tree):
    """Each file, with None, and each link, with where it points."""
    found = {}
    for folder, folders, files in os.walk(tree):
        inside = folder.removeprefix(tree) or "/"
        for name in folders + files:
            path = Path(folder, name)
            if path.is_symlink():
                target = os.path.normpath(os.path.join(inside, os.readlink(path)))
                found[os.path.join(inside, name)] = target
            elif not path.is_dir():
                found[os.path.join(inside, name)] = None
    return found


def of_other_packages(installed, locked):
    lists = Path(installed, "var/lib/dpkg/info").glob("*.list")
    others = [path for path in lists if path.stem.partition(":")[0] not in locked]
    return {line for path in others for line in path.read_text().splitlines()}


def compare(installed, root):
    locked = json.loads(Path("hutch.lock").read_text())["sets"]["root"]["needed_by"]
    theirs, ours = files_of(installed), files_of(root)
    different = [
        path
        for path in ours.keys() & theirs.keys()
        if ours[path] != theirs[path]
        or (ours[path] is None and not filecmp.cmp(root + path, installed + path, shallow=False))
    ]
    absent = theirs.keys() - ours.keys() - of_other_packages(installed, locked)
    return {
        "absent": unexplained(absent, ABSENT),
        "different": unexplained(different, DIFFERENT),
        "added": unexplained(ours.keys() - theirs.keys(), ADDED),
    }


def test_each_difference_is_explained():
    spec = {"hutch": 1, "name": "thirty", "packages": [*PACKAGES, "shell-tools"]}
    spec |= {"allow": ["shell", "package-manager"], "command": ["bash"]}
    Path("hutch.yaml").write_text(json.dumps(spec))
    subprocess.run(["hutch", "build"], check=True)
    subprocess.run(["root-of", "thirty.hutch", "root"], check=True)
    install = Path(__file__).with_name("install")
    subprocess.run([install, Path.cwd() / "installed", *PACKAGES], check=True)

    assert compare("installed", "root") == {"absent": [], "different": [], "added": []}
    ours = Path("root/etc/os-release").read_text().splitlines()
    assert set(ours) <= set(Path("installed/usr/lib/os-release").read_text().splitlines())
