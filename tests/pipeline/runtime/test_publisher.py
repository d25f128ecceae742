import pytest

from skysift.errors import InputError
from skysift.runtime.publisher import publisher


@pytest.mark.parametrize("endpoint", ["tcp://127.0.0.1:0", "tcp://localhost:0", "ipc://{}/stream"])
def test_a_second_run_cannot_take_an_endpoint_until_the_first_ends(tmp_path, endpoint):
    with publisher(endpoint.format(tmp_path)) as (bound, _):
        assert not bound.endswith(":0")
        with pytest.raises(InputError, match=r"in use.*--publish"), publisher(bound):
            pass
    with publisher(bound) as (again, _):
        assert again == bound


@pytest.mark.parametrize(
    "endpoint", ["tcp://*:0", "tcp://0.0.0.0:0", "5555", "tcp://127.0.0.1", "tcp://127.0.0.1:99999"]
)
def test_only_a_whole_loopback_address_is_taken(endpoint):
    with pytest.raises(InputError, match="loopback"), publisher(endpoint):
        pass
