"""The PostgreSQL recipe, with the psql of its own root as the client."""

import os
import subprocess

import island
import pytest
from runs import Run, enter_island, hutch

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400), pytest.mark.image("postgresql")]

LIBRARIES = "x/root/usr/lib/x86_64-linux-gnu"
PSQL = [
    *(f"{LIBRARIES}/ld-linux-x86-64.so.2", "--library-path", LIBRARIES),
    *("x/root/usr/lib/postgresql/17/bin/psql", "-XqAt", "-h", "127.0.0.1", "-U", "postgres"),
]


def ask(statement, password="open sesame"):
    environment = os.environ | {"PGPASSWORD": password}
    return subprocess.run([*PSQL, "-c", statement], env=environment, capture_output=True, text=True)


def test_the_cluster_outlives_a_run_and_wants_its_password():
    hutch("extract", "postgresql.hutch", "x").check_returncode()
    enter_island()
    for expected in ("1\n", "2\n"):
        flags = "--bind=port=5432", "--bind=data=cluster", "--bind=password=open sesame"
        run = Run("postgresql", "database", *flags)
        try:
            island.wait_until(lambda run=run: "ready to accept connections" in run.messages())
            assert "password authentication failed" in ask("select 1", "wrong").stderr
            visit = "create table if not exists visits (); insert into visits default values"
            ask(visit).check_returncode()
            assert ask("select count(*) from visits").stdout == expected
            hutch("stop", run.name).check_returncode()
            assert run.end()[0] == 0, run.messages()
            assert "database system is shut down" in run.messages()
        finally:
            run.kill()
