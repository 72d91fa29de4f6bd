"""The gcloud commands that create the indexes which the hosted service asks for."""

import json
import shlex

from wellkept.storage.firestore.documents import Query


def command_for(
    project: str, database: str, query: Query, vector: tuple[str, int] | None = None
) -> str:
    """Build the command for a query's index. `vector` is a field's name and its dimensions."""
    equal = [name for name, operator, _ in query.where if operator in ("==", "in")]
    fields = [f"field-path={name},order=ascending" for name in equal]
    if query.order_by:
        direction = "descending" if query.descending else "ascending"
        fields.append(f"field-path={query.order_by},order={direction}")
    if vector:
        config = json.dumps({"dimension": str(vector[1]), "flat": "{}"}, separators=(",", ":"))
        fields.append(f"field-path={vector[0]},vector-config={config}")
    options = [
        ("project", project),
        ("database", database),
        ("collection-group", query.collection.rpartition("/")[2]),
        ("query-scope", "COLLECTION"),
        *(("field-config", field) for field in fields),
    ]
    spelt = " ".join(f"--{name}={shlex.quote(value)}" for name, value in options)
    return f"gcloud firestore indexes composite create {spelt}"
