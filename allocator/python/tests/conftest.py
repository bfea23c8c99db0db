import pytest
from urllib3.util import connection

from group import Group
from offerwheel import Allocator
from relay import CLIENT_HOST


@pytest.fixture(autouse=True)
def clients_have_their_own_address(monkeypatch):
    connect = connection.create_connection

    def connect_as_client(*arguments, **options):
        return connect(*arguments, **options | {"source_address": (CLIENT_HOST, 0)})

    monkeypatch.setattr(connection, "create_connection", connect_as_client)


@pytest.fixture
def service(tmp_path):
    with Group(tmp_path, 1) as service:
        yield service


@pytest.fixture
def group(tmp_path):
    with Group(tmp_path, 3) as group:
        group.await_votes()
        yield group


@pytest.fixture(params=["embedded", "remote"])
def cluster(request):
    if request.param == "embedded":
        yield Allocator()
    else:
        with request.getfixturevalue("service").client() as client:
            yield client
