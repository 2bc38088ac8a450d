"""SeaweedFS on loopback: an S3 server, with an Iceberg REST catalog beside it."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from pyarrow import fs

from services import conda_packages, free_ports, wait_until

VERSION = "4.18"
REGION = "us-east-1"
ACCESS_KEY = "moulin-test-key"
SECRET_KEY = "moulin-test-secret"
# They have the same secret, and are for a catalog to hand out.
SPARE_KEYS = [f"spare-key-{number}" for number in range(64)]


class SeaweedFS:
    """A server with its data in `folder`, and the bucket `files`. The catalog's is `warehouse`."""

    def __init__(self, folder: Path) -> None:
        self._weed = conda_packages(f"seaweedfs-{VERSION}", f"seaweedfs={VERSION}") / "bin/weed"
        listeners = ["master.port", "volume.port", "filer.port", "s3.port"]
        listeners += [f"{name}.grpc" for name in listeners] + ["s3.port.iceberg"]
        self._ports = dict(zip(listeners, free_ports(len(listeners)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.catalog_uri = f"http://127.0.0.1:{self._ports['s3.port.iceberg']}"
        identity = {
            "name": "moulin",
            "credentials": [
                {"accessKey": key, "secretKey": SECRET_KEY} for key in [ACCESS_KEY, *SPARE_KEYS]
            ],
            "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        }
        (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
        flags = [
            f"-dir={folder}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=1024",
            "-volume.max=100",
            "-volume.preStopSeconds=0",
            "-volume.minFreeSpace=100MiB",
            "-filer",
            "-s3",
            f"-s3.config={folder}/keys.json",
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]
        with open(folder / "log", "w") as log:
            self._server = subprocess.Popen(
                [self._weed, "server", *flags], cwd=folder, stdout=log, stderr=log
            )
        self.files = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        try:
            wait_until(self._takes_writes, f"SeaweedFS, whose log is in {folder}")
            self.shell("s3tables.bucket -create -name warehouse -account 000000000000")
        except BaseException:
            self.stop()
            raise

    def _takes_writes(self) -> bool:
        assert self._server.poll() is None, "SeaweedFS has ended"
        self.files.create_dir("files")
        with self.files.open_output_stream("files/ready") as probe:
            probe.write(b"ready" * 1000)
        return True

    @property
    def environment(self) -> dict[str, str]:
        """The variables by which any AWS client finds this server, and nothing else."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def shell(self, command: str) -> None:
        master = f"-master=127.0.0.1:{self._ports['master.port']}.{self._ports['master.port.grpc']}"
        subprocess.run(
            [self._weed, "shell", master], input=command, text=True, capture_output=True, check=True
        )

    def stop(self) -> None:
        self._server.kill()
        self._server.wait()
