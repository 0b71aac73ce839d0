import subprocess
import sys
import zipfile


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_the_desk_looks_up_waits_for_approval_and_compacts(tmp_path):
    ticket = tmp_path / "ticket.json"
    run("desk.py", ticket, "--say", "It rained all day. " * 700)
    assert "lost in transit" in run("desk.py", ticket, "--say", "Where is order 7?").stdout
    waiting = run("desk.py", ticket, "--say", "I want my money back.").stdout
    assert run("desk.py", ticket, "--approve", waiting.split()[-1]).stdout == "Refunded 3900 cents.\n"
    run("desk.py", ticket, "--say", "Thank you.")
    assert "ORIGIN_SUMMARY" in ticket.read_text() and "rained" not in ticket.read_text()


def test_the_desk_tells_the_model_of_an_unknown_order(tmp_path):
    assert "There is no such order." in run("desk.py", tmp_path / "ticket.json", "--say", "Find order 8.").stdout


def test_a_message_closes_the_refund_that_waits(tmp_path):
    ticket = tmp_path / "ticket.json"
    run("desk.py", ticket, "--say", "I want my money back.")
    assert "NOTICE_KIND_CALL_CLOSED" in run("desk.py", ticket, "--say", "It has just come.").stderr
    assert "This call was not run" in ticket.read_text()


def test_the_batch_reports_its_records_its_failures_and_its_cost(tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("Invoice 7 from Acme: $12.50")
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.write(tmp_path / "a.txt", "a.txt")
    batch = run("extract.py", *tmp_path.iterdir())
    assert batch.stdout == '{"number":"7","vendor":"Acme","total_cents":1250}\n' * 2
    assert "c.zip: INVALID_REQUEST" in batch.stderr and "2 of 3 extracted, for $0.000112" in batch.stderr
