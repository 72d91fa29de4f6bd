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
Find tables without an owner | Which tables have no owner?
Find buckets with no tags | List the buckets that don't have tags
Find hosts lacking a certificate | List the hosts without a certificate
When does the backup run? | At what time does the backup run?
How many replicas does the cache have? | The cache has how many replicas?
How large is the orders_2024 table? | orders_2024 is how big?
How often does the export run? | The export runs how frequently?
Who owns the billing service? | Can I see who owns the billing service?
Show the audit log | View the audit log
Which jobs get retried? | Which jobs are retried?
Count the failed jobs | How many failed jobs are there?
Can I restore a snapshot? | Is it possible to restore a snapshot?
Which fields are required? | Which fields are mandatory?
Does the job need a token? | Does the job require a token?
Which alerts fired last week? | Last week, which alerts fired?
Which is the largest of the tables? | Which one is the biggest of the tables?
Which tables are owned by Ada? | List the tables that Ada owns
Which tables are owned by Ada? | List all the tables that Ada owns
Will the job run? | will the job run
Which reports were sent by Bo last week? | Last week, which reports did Bo send?
What is the size of the cache? | How big is the cache?
Show the errors over the last hour | May I please see the errors in the last hour?
Every table must have an owner | Each table needs to have an owner
Show the most recent deploy | Show the newest deploy
Find orders with more than 5 items | Find orders with over 5 items
Sum the refunds in the past 30 days | Sum the refunds for the last 30 days
Which hosts are managed by Bo? | Bo manages which hosts?
Which files went to Bo last week? | Last week, which files went to Bo?
Name the owners of the orders table | What are the owners of the orders table?
Which steps are compulsory? | Which steps are required?
How late is flight BA123? | How late is BA123?
Delete the empty folders | Remove the empty directories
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
Find hosts that have no backup | Find hosts that have a backup
Jobs that do not have to run | Jobs that have to run
Alert if the disk is full | Alert unless the disk is full
Invoices that are paid | Invoices that aren't paid
Check that not all jobs passed | Check that all jobs did not pass
Check that not all replicas are healthy | Check that all replicas are not healthy
List all hosts except web-1 | List all hosts besides web-2
Which tables are not owned by Ada? | Which tables does Ada own?
Jobs that do not have to run | Jobs that must not run
Jobs that need not run | Jobs that must not run
Orders with no more than 5 items | Orders with more than 5 items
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
Start the worker | Stop the worker
Scale the cluster up | Scale the cluster down
Log in the user | Log out the user
Credit the account | Debit the account
Import the ledger | Export the ledger
Rows over the limit | Rows under the limit
Orders with more than 5 items | Orders with fewer than 5 items
Sum the refunds in the past week | Sum the refunds in the coming week
# A number
Tables older than 30 days | Tables older than 90 days
Tables older than three days | Tables older than four days
Balances below 5 | Balances below -5
Discounts over 0.5 | Discounts over 5
Discounts over .5 | Discounts over 5
Discounts over 5% | Discounts over 5
Orders in 2024 | Orders
Resize it to 10 by 20 | Resize it to 20 by 10
Keep 7 daily backups | Keep 70 daily backups
Refund $5 | Refund €5
Limit it to 5 MB | Limit it to 5 Mb
Limit it to 5 ms | Limit it to 5 m
Upgrade to 1.2.3 | Upgrade to 1.2.30
Restart after 5 minutes | Restart in 5 minutes
Delete the user | Delete all users
Drop an empty table | Drop all the empty tables
Delete the folder | Remove all directories
Run it in 5 minutes | Run it for 5 minutes
Run it at 5 | Run it for 5
# An identifier
Scan customer_data for emails | Scan sales_data for emails
Scan prod-eu for emails | Scan prod for emails
Scan the production dataset | Scan the product dataset
List tables | List tables in prod
List tables | List public tables
Compare plan A with the budget | Compare plan B with the budget
Compare plan A with the budget | Compare the plan with the budget
Send the report to Will | Send the report to them
Email Will | Email
Tickets for IT | Tickets for it
Find rows where status is 'Open' | Find rows where status is 'open'
Find rows that say "the end" | Find rows that say "end"
Orders placed by Williams | Orders placed by William
Scan the table t_1 | Scan the dataset t_1
Delete user 42 | Delete user 42's account
Delete user 42 | Delete user 42 account
Restart web-1 | Restart web-2
Restart eu-west | Restart west-eu
Read the variable PATH | Read the variable Path
Drop the table users | Drop the table user
Drop the column userId | Drop the column userID
Restart the client | Restart the customer
Drop the table t_1 | Drop t_1 table column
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
Transfer 5 from savings to checking | Transfer 5 from checking to savings
Replace tabs with spaces | Replace spaces with tabs
Merge main into release | Merge release into main
Divide revenue by cost | Divide cost by revenue
Which services call billing? | Which services does billing call?
Which services call billing? | Billing calls which services?
How many hosts ping the gateway? | The gateway pings how many hosts?
Groups that contain admins | Groups in admins
Folders that have archives | Folders in archives
Which jobs trigger alerts? | Which jobs are triggered alerts?
Which hosts get scanned? | Which hosts scanned?
Hosts with backups and no alerts | Hosts with alerts and no backups
Rebase main on release | Rebase release on main
Move 5 rows to 10 tables | Move 10 rows to 5 tables
Sum sales by region for each year | Sum sales by year for each region
Who did I pay? | Who paid me?
Files that he sent and she read | Files that she sent and he read
Rows where a is 1 when b is 2 | Rows where b is 1 when a is 2
Which jobs are blocked by the export? | Which jobs block the export?
Is staging fed by prod? | Is prod fed by staging?
Is staging fed by prod? | Does staging feed prod?
Who is paid by Ada? | Who pays Ada?
Is api_1 called by db_2? | Does api_1 call db_2?
Tickets with no owner and a due date | Tickets with an owner and no due date
Ada pays what? | What pays Ada?
Who pays whom? | Who is paid by whom?
Move the review from next week to last week | Move the review from last week to next week
Compare sales this year to costs last year | Compare sales last year to costs this year
Copy the daily logs to the weekly logs | Copy the weekly logs to the daily logs
Copy prod daily to staging weekly | Copy prod weekly to staging daily
Send sales this year to Bo last year | Send sales last year to Bo this year
# Another action or condition
List available hosts | List hosts
List the offers | List the orders
Name the file report.csv | Find the file report.csv
Name the servers alpha and beta | List the servers alpha and beta
Turn on the alarm | Turn the alarm
Check in the parcel | Check the parcel
Which host is not web1? | Which host is web1?
Show the logs of old web1 | Show the logs of web1
Show the logs of archived web1 | Show the logs of web1
Show the size of three t2 | Show the size of t2
How late is flight BA123? | How late is train BA123?
Confirm the order | Check the order
Include archived tables | List archived tables
Get the lock | Show the lock
Which jobs can fail? | Which jobs did fail?
Which jobs have failed? | Which jobs will fail?
Which users can delete tables? | Which users delete tables?
Which jobs failed? | Which jobs can fail?
Delete the logs | List the logs
List the failed jobs | Count the failed jobs
Which files were deleted by Bo? | Which files will Bo delete?
List the invoices sent last month | List the unpaid invoices sent last month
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
