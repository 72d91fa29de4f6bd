from tests.server import graphs
from tests.support.service import result_of, running_service
from wellkept.api.internals import keys_of


def test_keys_keep_to_their_budgets(far, far_db, size):
    keys = keys_of(far_db)
    made = [keys.create(str(number))[0] for number in range(size)]
    assert far.count(lambda: keys.create("ada")) == 2
    assert far.count(lambda: keys.verify(made[0])) == 1
    assert far.count(keys.all) == 2
    assert far.count(lambda: keys.revoke(made[0])) == 3


def test_checking_a_requests_key_adds_one_trip(far, far_db, size):
    far_db.memory("ada").notes.add_many([f"Peanuts {number}" for number in range(size)])
    with running_service(far_db) as service:
        client = service.client_of("ada")
        assert far.count(lambda: result_of(client.get("/v1/notes"))) == 2


def test_the_inspector_lists_threads_in_the_same_trips_however_many(far, far_db):
    for thread in "abc":
        graphs.paused(far_db, "ada", thread)
    graphs.failed(far_db, "ada", "d")
    with running_service(far_db) as service:
        client, listed = service.client_of("ada"), []
        assert far.count(lambda: listed.extend(result_of(client.get("/v1/inspector/threads")))) == 3
    assert [one["progress"]["status"] for one in listed] == ["paused"] * 3 + ["failed"]
