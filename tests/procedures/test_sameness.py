import pytest
from hypothesis import given
from hypothesis import strategies as st

from wellkept.procedures.sameness import same_request

SAME = """
Find tables without an owner | find the tables without an owner.
Check that every table has an owner | Please verify that each table has an owner
List the tables in sales_data | Could you show me all tables in the sales_data dataset?
How many orders are there in the archive? | What's the number of orders in the archive?
In the last month, which invoices were paid? | Which invoices were paid in the last month?
Which buckets aren't encrypted? | Show the buckets that are not encrypted
List the columns of the orders table | List the orders table's columns
Copy the logs from staging to prod | Copy the logs to prod from staging
Find rows where status is 'open' | Show rows where status is “open”
Who is watching ticket OPS-12? | Who watches OPS-12?
查找没有所有者的表 | 查找没有所有者的表?
"""

DIFFERENT = """
# A negation
Find tables that have an owner | Find tables that don't have an owner
Find tables that have an owner | Find tables that have no owner
Find tables with an owner | Find tables without an owner
Find tables having an owner | Find tables lacking an owner
List encrypted buckets | List unencrypted buckets
List compliant buckets | List non-compliant buckets
Users who can log in | Users who cannot log in
Users who logged in | Users who never logged in
Tables that are public and not archived | Tables that are not public and archived
Check that no table has an owner | Check that a table has no owner
Tablas que tienen dueño | Tablas que no tienen dueño
查找有所有者的表 | 查找没有所有者的表
# An opposite
Sort the rows in ascending order | Sort the rows in descending order
Find the oldest snapshot | Find the newest snapshot
Orders placed before March | Orders placed after March
Turn on audit logging | Turn off audit logging
Show the columns | Hide the columns
Include archived tables | Exclude archived tables
Tables with at least five columns | Tables with at most five columns
Tables where size > 10 | Tables where size < 10
Rows where a != b | Rows where a = b
Votes for the motion | Votes against the motion
Check that all tables are labelled | Check that any tables are labelled
Who was on call? | Who will be on call?
Tables that are public and empty | Tables that are public or empty
Users who opt in | Users who opt out
# A number
Tables older than 30 days | Tables older than 90 days
Tables older than three days | Tables older than four days
Balances below 5 | Balances below -5
Discounts over 0.5 | Discounts over 5
Discounts over .5 | Discounts over 5
Discounts over 5% | Discounts over 5
Orders in 2024 | Orders
Resize it to 10 by 20 | Resize it to 20 by 10
# An identifier
Scan customer_data for emails | Scan sales_data for emails
Scan prod-eu for emails | Scan prod for emails
Scan the production dataset | Scan the product dataset
List tables | List tables in prod
List tables | List public tables
Compare plan A with the budget | Compare plan B with the budget
Compare plan A with the budget | Compare the plan with the budget
Tickets for IT | Tickets for it
Find rows where status is 'Open' | Find rows where status is 'open'
Find rows that say "the end" | Find rows that say "end"
Orders placed by Williams | Orders placed by William
Scan the table t_1 | Scan the dataset t_1
Delete user 42 | Delete user 42's account
Delete user 42 | Delete user 42 account
# A swap of roles
Copy staging to prod | Copy prod to staging
Copy the logs from staging to prod | Copy the logs to staging from prod
Convert CSV into JSON | Convert JSON into CSV
Does team A report to team B? | Does team B report to team A?
Who manages Ada? | Who does Ada manage?
Who paid Ada? | Who was paid by Ada?
Who paid Ada? | Who was paid Ada?
Which tasks are blocking? | Which tasks are blocked?
What depends on billing? | What does billing depend on?
Users that follow the admin team | Users that the admin team follows
Customers with orders | Orders with customers
Count the users in groups | Count the groups in users
Count the user groups | Count the users in groups
Sales tables in finance datasets | Finance datasets in sales tables
For customers, count orders | Count customers for orders
Give Ada Bo's files | Give Bo Ada's files
The rights of Ada on billing | The rights for billing on Ada
Owners of tables of datasets | Owners of datasets of tables
Send me your notes | Send you my notes
Is price greater than cost? | Is cost greater than price?
"""


def pairs(listed):
    return [line.split(" | ") for line in listed.strip().splitlines() if not line.startswith("#")]


@pytest.mark.parametrize(("one", "other"), pairs(SAME))
def test_a_rewording_is_the_same_request(one, other):
    assert same_request(one, other)
    assert same_request(other, one)


@pytest.mark.parametrize(("one", "other"), pairs(DIFFERENT))
def test_a_change_of_meaning_is_not(one, other):
    assert not same_request(one, other)
    assert not same_request(other, one)


@given(
    st.sampled_from(["{} follows {}", "in prod, move {} to {}", "the {} of {}", "{} in {} for X"]),
    st.lists(st.from_regex(r"zq[a-r]{1,6}|[a-z]_[0-9]", fullmatch=True), min_size=3, unique=True),
)
def test_no_unknown_word_can_be_replaced_added_or_swapped(frame, words):
    a, b, c = words[:3]
    for other in (frame.format(b, a), frame.format(a, c), frame.format(f"{c} {a}", b)):
        assert not same_request(frame.format(a, b), other)


@given(st.text(), st.text())
def test_any_text_can_be_compared(one, other):
    assert same_request(one, one)
    assert same_request(one, other) == same_request(other, one)


def test_search_marks_the_same_request(db):
    library = db.procedures()
    for request in ("Find tables with an owner", "Find tables without an owner"):
        library.save(request, "def f(): pass")
    matches = library.search("Show me the tables without an owner")
    assert {m.procedure.request: m.same_request for m in matches} == {
        "Find tables with an owner": False,
        "Find tables without an owner": True,
    }
