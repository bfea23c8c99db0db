import pytest

from group import Group
from offerwheel import Allocator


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
