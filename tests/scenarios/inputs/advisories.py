"""Small advisory databases for Trivy and grype, and runs of both that contact nobody.

An advisory is (id, distribution, release, source package, fixed version or None).
"""

import json
import os
import sqlite3
import struct
import subprocess

PAGE = 4096


def bolt_file(buckets):
    """Nested dictionaries as a bbolt file, in which each bucket is one leaf of some pages."""
    pages = bytearray(3 * PAGE)  # two for the file's description, and an empty list of free ones

    def add_leaf(bucket):
        elements, data = b"", b""
        for index, (key, value) in enumerate(sorted(bucket.items())):
            is_bucket = isinstance(value, dict)
            value = struct.pack("<QQ", add_leaf(value), 0) if is_bucket else value.encode()
            distance = 16 * (len(bucket) - index) + len(data)
            elements += struct.pack("<IIII", is_bucket, distance, len(key), len(value))
            data += key.encode() + value
        number, further = len(pages) // PAGE, (16 + len(elements + data)) // PAGE
        leaf = struct.pack("<QHHI", number, 2, len(bucket), further) + elements + data
        pages.extend(leaf.ljust((1 + further) * PAGE, b"\0"))
        return number

    top = add_leaf(buckets)
    for number in (0, 1):
        meta = struct.pack(
            "<IIIIQQQQQ", 0xED0CDAED, 2, PAGE, 0, top, 0, 2, len(pages) // PAGE, number
        )
        checksum = 0xCBF29CE484222325  # FNV-1a
        for byte in meta:
            checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
        struct.pack_into("<QHHI56sQ", pages, number * PAGE, number, 4, 0, 0, meta, checksum)
    struct.pack_into("<QH", pages, 2 * PAGE, 2, 16)
    return bytes(pages)


def run(folder, *command, **settings):
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
    done = subprocess.run(
        command, cwd=folder, env=environment | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Trivy:
    def __init__(self, folder, advisories):
        self.folder = folder / "trivy"
        buckets = {"vulnerability": {}, "data-source": {}}
        for name, distribution, release, source, fix in advisories:
            packages = buckets.setdefault(f"{distribution} {release}", {})
            packages.setdefault(source, {})[name] = json.dumps({"FixedVersion": fix or ""})
            buckets["vulnerability"][name] = json.dumps({"Severity": "HIGH"})
        (self.folder / "db").mkdir(parents=True)
        (self.folder / "db/trivy.db").write_bytes(bolt_file(buckets))
        (self.folder / "db/metadata.json").write_text('{"Version": 2}')

    def scan(self, document):
        """Gives (advisory, purl without qualifiers) for each finding."""
        offline = "--skip-db-update --skip-java-db-update --skip-vex-repo-update --offline-scan"
        quiet = "--skip-version-check --disable-telemetry"
        options = f"{offline} {quiet} --scanners vuln --format json --cache-dir .".split()
        report = json.loads(run(self.folder, "trivy", "sbom", *options, document))
        return {
            (finding["VulnerabilityID"], finding["PkgIdentifier"]["PURL"].split("?")[0])
            for result in report.get("Results", [])
            for finding in result.get("Vulnerabilities", [])
        }


# As much of its schema 6 as the advisories need. `grype db import` adds the rest.
GRYPE_TABLES = """
create table db_metadata (
    build_timestamp datetime, model integer, revision integer, addition integer);
insert into db_metadata values ('2026-01-01 00:00:00+00:00', 6, 1, 0);
create table providers (id text primary key);
insert into providers values ('test');
create table blobs (id integer primary key, value text);
create table packages (id integer primary key, ecosystem text, name text);
create table operating_systems (
    id integer primary key, name text, release_id text, major_version text, minor_version text,
    label_version text default '', codename text default '', channel text default '');
create table vulnerability_handles (
    id integer primary key, name text, status text, provider_id text, blob_id integer);
create table affected_package_handles (
    id integer primary key, vulnerability_id integer, operating_system_id integer,
    package_id integer, blob_id integer);
"""


class Grype:
    def __init__(self, folder, advisories):
        self.folder = folder / "grype"
        self.folder.mkdir()
        database, rows = sqlite3.connect(self.folder / "own.db"), {}
        database.executescript(GRYPE_TABLES)

        def row(table, **values):
            key = (table, *values.values())
            if key not in rows:
                marks = ", ".join("?" * len(values))
                statement = f"insert into {table} ({', '.join(values)}) values ({marks})"
                rows[key] = database.execute(statement, key[1:]).lastrowid
            return rows[key]

        for name, distribution, release, source, fix in advisories:
            kind = "apk" if distribution == "alpine" else "deb"
            major, _, minor = release.partition(".")
            versions = {"version": {"type": kind, "constraint": f"< {fix}" if fix else ""}}
            row(
                "affected_package_handles",
                vulnerability_id=row(
                    "vulnerability_handles",
                    name=name,
                    status="active",
                    provider_id="test",
                    blob_id=row("blobs", value=json.dumps({"id": name})),
                ),
                operating_system_id=row(
                    "operating_systems",
                    name=distribution,
                    release_id=distribution,
                    major_version=major,
                    minor_version=minor,
                ),
                package_id=row("packages", ecosystem=kind, name=source),
                blob_id=row("blobs", value=json.dumps({"ranges": [versions]})),
            )
        database.commit()
        database.close()
        self.grype("db", "import", "own.db")

    def grype(self, *arguments):
        return run(
            self.folder,
            "grype",
            *arguments,
            GRYPE_CHECK_FOR_APP_UPDATE="false",
            GRYPE_DB_AUTO_UPDATE="false",
            GRYPE_DB_VALIDATE_AGE="false",
            GRYPE_DB_CACHE_DIR=str(self.folder / "db"),
            GRYPE_EXTERNAL_SOURCES_ENABLE="false",
        )

    def scan(self, document):
        report = json.loads(self.grype(f"sbom:{document}", "--output", "json"))
        return {
            (match["vulnerability"]["id"], match["artifact"]["purl"].split("?")[0])
            for match in report["matches"]
        }
