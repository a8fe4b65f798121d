import copy
import csv
import json
import os
import shutil
from datetime import date, datetime, timedelta
from html.parser import HTMLParser
from pathlib import Path

import pytest

import pss_fast
from pss_fast.files.json_csv import json_bytes
from pss_fast.manifest import apply_review, mark_reviewed, new_manifest

FORMAT_1 = Path(__file__).parents[1] / "format_1"
DOCUMENTS = [[1, 2], [3], [4, 5], [6]]


def made(source="scan.pdf", day="2027-01-04", doubts=(), documents=DOCUMENTS, blanks=()):
    """Returns the manifest of a fresh split of six pages."""
    starts = {pages[0] for pages in documents}
    pages = [
        {
            "page": n,
            "role": "blank" if n in blanks else "content",
            "start_probability": abs((n in starts) - (0.3 if n in doubts else 0.01)),
            "doubtful": n in doubts,
            "reasons": [],
        }
        for n in range(1, 7)
    ]
    return new_manifest(
        source=source,
        fingerprint="f" * 32,
        model="model",
        weights="0",
        method="sequence",
        device="cpu",
        settings={},
        split_at=f"{day}T23:30:00-08:00",
        documents=[{"pages": list(pages)} for pages in documents],
        order=None,
        pages=pages,
        warnings=[],
    )


def save(path, manifest, modified=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json_bytes(manifest))
    if modified:
        os.utime(path, (modified, modified))


@pytest.fixture
def total_of(out):
    def total_of(manifest):
        save(out / "scan.json", manifest)
        account = pss_fast.report(out)
        assert not account.problems
        return account.total

    return total_of


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_a_real_split_is_counted_before_and_after_its_export(splitter, scan, out):
    manifest = splitter.split(scan).write(out)
    before = pss_fast.report(out).total
    assert (before.scans, before.pages, before.documents) == (1, 11, len(manifest["documents"]))
    save(out / "copy" / "scan.pdf.json", manifest)
    first = manifest["documents"].pop(0)
    manifest["documents"][0]["pages"][:0] = first["pages"]
    save(out / "scan.json", manifest)
    pss_fast.export_manifest(out / "scan.json")
    after = pss_fast.report(out).total
    assert (after.scans, after.documents, after.cuts_removed) == (1, before.documents - 1, 1)


def test_days_are_those_of_the_clock_that_split_the_scan(out):
    for name, day in ("a", "2027-01-06"), ("b", "2027-01-04"), ("c", "2027-01-04"):
        save(out / f"{name}.json", made(name, day))
    days = pss_fast.report(out).days
    assert [(day.day, counts.pages) for day, counts in days.items()] == [(4, 12), (6, 6)]
    assert pss_fast.report(out, since=date(2027, 1, 6)).total.scans == 1
    assert pss_fast.report(out, until=date(2027, 1, 4)).total.scans == 2


@pytest.mark.parametrize(("doubts", "documents"), [((), 4), ((2,), 3), ((3,), 2), ((3, 6), 0)])
def test_a_doubt_concerns_the_documents_on_both_its_sides(total_of, doubts, documents):
    total = total_of(made(doubts=doubts))
    assert total.doubts == total.open_doubts == len(doubts)
    assert total.share_of_documents_without_review == documents / 4
    assert total.share_of_scans_without_review == (not doubts)


def test_a_doubt_reaches_over_a_page_that_is_left_out(total_of):
    total = total_of(made(documents=[[1, 2], [4, 5], [6]], blanks=[3], doubts=[3]))
    assert (total.documents_without_review, total.pages_left_out) == (1, 1)


def test_a_scan_without_documents_needs_review(total_of):
    total = total_of(made(documents=[], blanks=range(1, 7)))
    assert (total.scans_without_review, total.share_of_documents_without_review) == (0, None)


def test_a_review_does_not_improve_the_shares(total_of):
    manifest = made(doubts=[3])
    before = total_of(manifest)
    apply_review(manifest, DOCUMENTS, set())
    mark_reviewed(manifest)
    assert total_of(manifest) == before._replace(open_doubts=0, scans_reviewed=1)


def test_an_answer_counts_as_review(total_of):
    total = total_of(made() | {"review": {"answered": [5]}})
    assert (total.scans_without_review, total.documents_without_review) == (0, 3)


def test_an_edit_by_hand_counts_whatever_the_review_has_recorded(total_of):
    edited = [{"pages": pages} for pages in ([1], [2, 3], [4, 5], [6])]
    review = {"cuts_added": [], "cuts_removed": []}
    total = total_of(made() | {"documents": edited, "review": review})
    assert (total.cuts_added, total.cuts_removed, total.documents_without_review) == (1, 1, 2)


@pytest.mark.parametrize("later", ["held/scan/scan.json", "done/scan.pdf.json"])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_the_latest_copy_wins(out, later, is_recorded):
    manifest = made()
    for name in "held/scan/scan.json", "done/scan.pdf.json":
        save(out / name, manifest, modified=2000)
    manifest["documents"] = [{"pages": [1, 2, 3, 4, 5, 6]}]
    if is_recorded:
        manifest["written_at"] = "2027-01-09T10:00:00+00:00"
    save(out / later, manifest, modified=1000 if is_recorded else 3000)
    total = pss_fast.report([out, out / "done"]).total
    assert (total.scans, total.documents, total.cuts_removed) == (1, 1, 3)


def test_another_name_content_or_time_is_another_scan(out):
    others = made(), made("scan_2.pdf"), made(day="2027-01-05"), made() | {"fingerprint": "0"}
    for number, manifest in enumerate(others):
        save(out / f"{number}.json", manifest)
    assert pss_fast.report(out).total.scans == 4


def test_the_first_release_counts_by_its_files_dates_and_other_json_is_ignored(out):
    shutil.copytree(FORMAT_1, out)
    noon = datetime(2026, 3, 1, 12).timestamp()
    for path in out.rglob("*.json"):
        os.utime(path, (noon, noon))
    save(out / "own.json", pss_fast.report(out).as_json())
    save(out / ".hidden" / "scan.json", made())
    (out / "list.json").write_text("[1]")
    (out / "folder.json").mkdir()
    (out / "loop").symlink_to(out)
    os.mkfifo(out / "pipe.json")
    account = pss_fast.report(out)
    assert (list(account.days), account.problems) == ([date(2026, 3, 1)], [])
    assert (account.total.scans, account.total.pages, account.total.scans_held) == (3, 20, 1)


def test_no_wrong_or_missing_value_gets_past_as_another_error(out):
    whole = made(doubts=[3]) | {"review": {"answered": [3], "finished_at": "2027-01-05T10:00"}}
    whole |= {"written_at": "2027-01-05T10:00", "settings": {"sure": 0.8}, "order": None}
    places = [lambda m: m, lambda m: m["review"], lambda m: m["settings"]]
    places += [lambda m: m["pages"][2], lambda m: m["documents"][1]]
    for place in places:
        for key in place(whole):
            for value in ..., None, "x", 7, [[]], {"a": 1}, "0001-01-01T00:00":
                place(manifest := copy.deepcopy(whole))[key] = value
                if value is ...:
                    del place(manifest)[key]
                save(out / "scan.json", manifest)
                account = pss_fast.report(out)
                assert account.total.scans + len(account.problems) == 1, (key, value)
                json.dumps(account.as_json())


def test_the_command_names_damaged_manifests_and_counts_the_rest(run, out):
    save(out / "good.json", made(doubts=[2]))
    (out / "cut.json").write_bytes(json_bytes(made("cut.pdf"))[:300])
    save(out / "newer.json", made("newer.pdf") | {"format": 2})
    done = run("report", out, "--json", "--csv", "days.csv", "--html", "days.html")
    assert done.returncode == 1
    cut, newer = done.stderr.splitlines()
    assert "cut.json" in cut and "newer.json" in newer
    result = json.loads(done.stdout)
    expected = {"format": 1, "pages": 6, "documents": 4, "cuts_added": 0, "cuts_removed": 0}
    assert expected.items() <= result.items() and len(result["problems"]) == 2
    with (out.parent / "days.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.DictReader(file)) == [{k: str(v) for k, v in result["days"][0].items()}]
    assert "cut.json" in Page(out.parent / "days.html").text


def test_the_table(run, out):
    save(out / "scan.json", made(doubts=[2]))
    done = run("report", out, "--since", "2027-01-04")
    assert (done.returncode, done.stderr) == (0, "")
    figures = ["1", "6", "4", "0.0%", "75.0%", "1", "0", "0"]
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert rows == [["2027-01-04", *figures], ["Total", *figures]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing: No such file"),
        (["out/scan.json"], "not a folder"),
        (["out", "--since", "May"], "not a day"),
        (["out", "--since", "2027-02-01", "--until", "2027-01-01"], "after the last"),
        (["out", "--csv", "out/scan.json", "--force"], "must end in .csv"),
        (["out", "--csv", "new.csv", "--html", "old.html"], "use --force"),
    ],
)
def test_a_refusal_writes_nothing(run, out, arguments, message):
    save(out / "scan.json", made())
    (out.parent / "old.html").touch()
    done = run("report", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
    assert not (out.parent / "new.csv").exists()


@pytest.mark.parametrize(
    ("days", "period"), [(0, None), (1, "day"), (400, "week"), (2000, "month"), (20_000, "year")]
)
def test_the_page_stands_alone_and_keeps_names_as_text(tmp_path, days, period):
    folder = tmp_path / os.fsdecode(b"<script>&amp;\xff")
    folder.mkdir()
    (folder / "<img src=x>.json").write_text("{")
    for back in {0, days // 2, days - 1} if days else ():
        save(folder / f"{back}.json", made(day=date(2027, 1, 4) - timedelta(back)))
    pss_fast.report(folder).write_html(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not {"script", "img", "link"} & {*page.tags} and not {"src", "href"} & page.attributes
    assert "<script>&amp;" in page.text and "<img src=x>.json" in page.text
    assert page.tags.count("svg") == (4 if days else 0)
    assert not days or f"Pages, by {period}" in page.text
