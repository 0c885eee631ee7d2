"""Fixtures for tables. Servers listen on 127.0.0.1 only, and stop with the module that used them."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

import betabayes as bb
from betabayes.io.sources.text import TextReader


@pytest.fixture
def force_streaming(monkeypatch):
    """Return a function after which every text file is read as a large one."""
    always_false = property(lambda self: False, lambda self, value: None)
    return lambda: monkeypatch.setattr(TextReader, "is_small", always_false, raising=False)


@pytest.fixture(params=["in_memory", "streamed"])
def csv_engine(request, force_streaming):
    """Run a test once for each CSV path."""
    if request.param == "streamed":
        force_streaming()


@pytest.fixture
def count_groups():
    """Return a function that lists each group's name, successes and trials."""

    def count_source(*data, **options):
        tally = bb.tally(*data, **options)
        return list(zip(tally.names, tally.successes.tolist(), tally.trials.tolist(), strict=True))

    return count_source


@pytest.fixture(scope="module")
def postgres():
    import psycopg

    binary_directory = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # PostgreSQL does not run as root.
    owner = "postgres" if os.geteuid() == 0 else None
    password = os.urandom(16).hex()
    with tempfile.TemporaryDirectory() as directory:
        if owner:
            shutil.chown(directory, owner)
        Path(directory, "password").write_text(password)

        def run_program(program, *arguments):
            command = [binary_directory / program, "--pgdata=data", *arguments]
            subprocess.run(command, check=True, cwd=directory, user=owner, stdout=subprocess.DEVNULL)

        run_program(
            "initdb",
            "--username=tests",
            "--auth=scram-sha-256",
            "--pwfile=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        run_program("pg_ctl", "start", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            with psycopg.connect(
                host="127.0.0.1",
                port=port,
                user="tests",
                password=password,
                dbname="postgres",
                autocommit=True,
            ) as connection:
                yield connection
        finally:
            run_program("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="module")
def dask_client():
    from distributed import Client, LocalCluster

    # Without a dashboard the scheduler still serves HTTP, and on every interface unless told otherwise.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address=None,
            scheduler_kwargs=http,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    import pyspark

    with pytest.MonkeyPatch.context() as patch:
        settings = {
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_HOME": pyspark.__path__[0],
            "PYSPARK_PYTHON": sys.executable,
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        options = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.executor.memory": "512m",
            "spark.master.rest.enabled": "false",
            "spark.ui.enabled": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,512]")
        with warnings.catch_warnings():
            # Once loaded, JAX warns of any fork; this one only starts Java.
            warnings.filterwarnings("ignore", r"os\.fork\(\) was called", RuntimeWarning)
            session = builder.config(map=options).getOrCreate()
        yield session
        java = session.sparkContext._gateway.proc
        session.stop()
        java.stdin.close()
        java.wait()
