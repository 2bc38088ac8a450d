"""The servers: Iceberg's own REST catalog, SeaweedFS's S3 and REST catalog, and a proxy."""

import copy

import pytest

from catalog_proxy import CatalogProxy
from iceberg_java import IcebergJava
from lake import Lake, s3_options
from seaweedfs import REGION

S3_FILES = {"io-impl": "org.apache.iceberg.aws.s3.S3FileIO"}


@pytest.fixture(scope="session")
def java(tmp_path_factory, seaweedfs):
    peer = IcebergJava(tmp_path_factory.mktemp("java"), seaweedfs.environment)
    yield peer
    peer.stop()


@pytest.fixture(scope="session")
def rest_uri(java, seaweedfs, tmp_path_factory):
    store = tmp_path_factory.mktemp("catalog") / "catalog.db"
    behind = {
        "type": "jdbc",
        "uri": f"jdbc:sqlite:{store}?synchronous=OFF",
        "clients": "1",
        "jdbc.schema-version": "V1",
        "warehouse": "s3://files/rest",
    }
    return java.ask("serve", behind | S3_FILES | s3_options(seaweedfs))


@pytest.fixture
def lake(request, project, java, seaweedfs, s3, rest_uri):
    """On the REST catalog, unless the test is parametrized with another kind."""
    kind = getattr(request, "param", "rest")
    local = str(project.folder / "lake")
    files = S3_FILES | s3_options(seaweedfs)
    if kind == "rest":
        ours = {"catalog-type": "rest", "uri": rest_uri}
        theirs = {"type": "rest", "uri": rest_uri} | files
    elif kind == "seaweedfs":
        signed = {
            "uri": seaweedfs.catalog_uri,
            "warehouse": "s3://warehouse/",
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "s3",
            "rest.signing-region": REGION,
        }
        ours = {"catalog-impl": "org.apache.iceberg.rest.RESTCatalog"} | signed | S3_FILES
        theirs = {"type": "rest"} | signed | files
    elif kind == "hadoop":
        ours = {"catalog-type": "hadoop", "warehouse": local}
        theirs = {"type": "hadoop", "warehouse": f"file://{local}"}
    else:
        warehouse = {"sqlite": local, "sqlite-s3": "s3a" + s3.removeprefix("s3")}[kind]
        uri = f"jdbc:sqlite:{local}/catalog.db"
        ours = {"warehouse": warehouse, "uri": uri}
        theirs = {"type": "jdbc", "jdbc.schema-version": "V1"} | ours
        theirs |= files if kind == "sqlite-s3" else {}
    return Lake(project, java, seaweedfs, ours, theirs)


@pytest.fixture
def proxy(lake):
    """Stands between Moulin and the lake's REST catalog. The other engines go round it."""
    made = CatalogProxy(lake.catalog["uri"])
    lake.catalog["uri"] = made.uri
    yield made
    made.stop()


@pytest.fixture
def other(lake, rest_uri):
    """The same table, for a second Moulin that runs in its own folder and goes round the proxy."""
    second = copy.copy(lake)
    second.folder = lake.folder / "other"
    second.folder.mkdir()
    second.project = copy.copy(lake.project)
    second.project.folder = second.folder
    second.catalog = lake.catalog | (
        {"uri": rest_uri} if lake.catalog.get("catalog-type") == "rest" else {}
    )
    return second
