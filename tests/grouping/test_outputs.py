import csv
import json
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from lxml import html

import pss_fast
from pss_fast import OutputError
from pss_fast.grouping.output import report
from stationery import filled

NASTY = '=cmd|<img src=x onerror="alert(1)">&.pdf'


@pytest.fixture
def grouping(grouper, documents, monkeypatch):
    (documents / NASTY).write_bytes(filled(("form", 9)))
    (documents / "broken.pdf").write_bytes(b"no PDF")
    (documents / "one-off.pdf").write_bytes(filled(("receipt", 0)))
    (documents / "form" / "more").mkdir()
    (documents / "form" / "more" / "0.PDF").write_bytes(filled(("form", 8)))
    monkeypatch.chdir(documents)
    return grouper.group(".")


def test_tables(grouping, out):
    grouping.write(out / "groups.json")
    assert json.loads((out / "groups.json").read_text()) == grouping.as_json()
    grouping.write(out / "groups.csv")
    rows = list(csv.DictReader((out / "groups.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0]["file"], rows[0]["group"]) == (f"'{NASTY}", "0")
    assert rows[1]["group"] == "" and rows[1]["note"]
    with pytest.raises(OutputError, match="exists"):
        grouping.write(out / "groups.csv")


def test_every_file_is_copied_once(grouping, documents, out):
    grouping.copy_to(out)
    sizes = {folder.name: len(list(folder.iterdir())) for folder in out.iterdir()}
    assert sizes == {"group-0": 6, "group-1": 4, "group-2": 4, "ungrouped": 1, "unreadable": 1}

    def contents(folder):
        return sorted(file.read_bytes() for file in folder.rglob("*") if file.is_file())

    assert contents(out) == contents(documents)
    with pytest.raises(OutputError, match="not empty"):
        grouping.copy_to(out)


def test_a_failed_copy_leaves_nothing(grouping, documents, out):
    (documents / "letter" / "3.pdf").unlink()
    with pytest.raises(OutputError, match=r"3\.pdf"):
        grouping.copy_to(out)
    assert not any(out.iterdir())


def test_a_group_s_name_cannot_leave_the_folder(grouper, grouping, out):
    index = grouping.template_index().named(0, "../up").named(1, "Ungrouped").named(2, "con")
    grouper.group(".", templates=index).copy_to(out)
    names = {"_._up", "Ungrouped_2", "_con", "ungrouped", "unreadable"}
    assert {folder.name for folder in out.iterdir()} == names


def test_groups_of_one_name_share_a_folder(grouper, grouping, out):
    index = grouping.template_index().named(1, "Mail").named(2, "Mail")
    grouper.group(".", templates=index).copy_to(out)
    assert len(list((out / "Mail").iterdir())) == 8


def test_the_report_runs_nothing_and_links_to_every_file(grouping, out):
    grouping.write_report(out / "report.html")
    page = html.parse(out / "report.html")
    assert NASTY in page.xpath("//figcaption/a/text()")
    assert len(page.xpath("//img")) == len(page.xpath("//circle")) == 15
    assert all(source.startswith("data:") for source in page.xpath("//@src"))
    assert not page.xpath("//script | //@onerror")
    places = {link[1:] for link in page.xpath("//@href") if link.startswith("#")}
    assert places == {"close", *page.xpath("//@id")}
    files = [(out / unquote(link)).resolve() for link in page.xpath("//a[@target]/@href")]
    assert sorted(files) == sorted(path.resolve() for path in grouping.paths)


def test_a_large_report_pictures_some_files_and_links_to_all(grouping, out, monkeypatch):
    monkeypatch.setattr(report, "_SHOWN_FIRST", 2)
    monkeypatch.setattr(report, "_MOST_PICTURES", 8)
    grouping.write_report(out / "report.html")
    page = html.parse(out / "report.html")
    assert (len(page.xpath("//img")), len(page.xpath("//details//img"))) == (8, 1)
    assert len(set(page.xpath("//a[@target]/@href"))) == 16


@pytest.mark.parametrize("count", [0, 1, 2, 6])
def test_a_report_of_few_copies(grouper, out, count):
    grouper.group([filled(("form", 0))] * count).write_report(out / "report.html")
    assert len(html.parse(out / "report.html").xpath("//circle")) == count
    assert "nan" not in "".join(html.parse(out / "report.html").xpath("//circle/@cx"))


def test_a_plot_is_coloured_by_the_labels(grouper, documents, out):
    pss_fast.evaluate_groups(documents, grouper=grouper).write_plot(out / "plot.svg")
    circles = ElementTree.parse(out / "plot.svg").findall(".//{*}circle")
    assert (len(circles), len({circle.get("fill") for circle in circles})) == (12, 3)
