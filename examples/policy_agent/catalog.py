"""The data that policies are run on: a made-up catalogue of tables."""

DATASETS = {
    "customer_data": [
        {"table": "customers", "columns": ["id", "full_name", "email", "phone"]},
        {"table": "segments", "columns": ["id", "label"]},
    ],
    "sales_data": [
        {"table": "orders", "columns": ["id", "total", "shipping_address"]},
        {"table": "products", "columns": ["id", "price"]},
    ],
    "finance_data": [{"table": "payees", "columns": ["id", "account_name", "balance"]}],
    "sensor_data": [{"table": "readings", "columns": ["taken_at", "celsius"]}],
}


def load(source: str, user: str) -> list[dict]:
    """A real catalogue would also check that this user may read the source."""
    if source not in DATASETS:
        raise LookupError(f"the datasets are {', '.join(DATASETS)}")
    return DATASETS[source]
