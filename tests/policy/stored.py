from wellkept.api.internals import store_of
from wellkept.storage.schema import items, links


def everything_in(db):
    """Every stored item and link as text, whether or not a read would return it."""
    with store_of(db).storage.administer() as tx:
        return " ".join(str(row) for table in (items, links) for row in tx.ask(table.select()).rows)
