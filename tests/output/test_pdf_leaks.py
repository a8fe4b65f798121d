"""No output may hold anything of another document's pages. SECRET marks what is page 3's."""

from contextlib import ExitStack

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name, OutlineItem

from samples import all_bytes, difference, read, saved, scanned_pdf

pytestmark = pytest.mark.usefixtures("both_ways")


@pytest.fixture
def pdf():
    pdf = scanned_pdf(3)
    pdf.pages[2].Contents.write(pdf.pages[2].Contents.read_bytes() + b" % SECRET")
    return pdf


@pytest.fixture
def first(pdf, cut):
    """Splits after page 2, checks for leaks and returns the first document."""

    def split():
        source = saved(pdf, fix_metadata_version=False)
        ours, theirs = cut(source, [[1, 2], [3]])
        assert b"SECRET" in all_bytes(theirs)
        assert b"SECRET" not in all_bytes(ours)
        assert all_bytes(ours).count(b"/CCITTFaxDecode") == 2
        for before, after in zip(read(source), read(ours) + read(theirs), strict=True):
            assert difference(before.thumbnail, after.thumbnail) == 0
        return stack.enter_context(pikepdf.open(ours))

    with ExitStack() as stack:
        yield split


def form(pdf, content, **entries):
    return pdf.make_stream(content, Subtype=Name.Form, BBox=[0, 0, 612, 792], **entries)


def annotate(pdf, index, subtype, **entries):
    annotation = pdf.make_indirect(Dictionary(Subtype=subtype, Rect=[0, 0, 9, 9], **entries))
    page = pdf.pages[index].obj
    annotation.P, page.Annots = page, Array([*page.get("/Annots", []), annotation])
    return annotation


@pytest.mark.parametrize("place", ["pages", "page tree", "forms"])
def test_shared_resources(pdf, first, place):
    tile = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": 9, "YStep": 9}
    shared = pdf.make_indirect(
        Dictionary(
            XObject=Dictionary(),
            Pattern=Dictionary(P=pdf.make_stream(b"% SECRET", BBox=[0, 0, 9, 9], **tile)),
            ExtGState=Dictionary(G=Dictionary(SMask=Dictionary(G=form(pdf, b"% SECRET")))),
            Properties=Dictionary(M=Dictionary(ActualText="SECRET")),
        )
    )
    for number, page in enumerate(pdf.pages):
        shared.XObject[f"/Im{number}"] = page.Resources.XObject.Scan
        content = page.Contents.read_bytes().replace(b"/Scan", b"/Im%d" % number)
        if place == "forms":
            shared.XObject[f"/Fm{number}"] = form(pdf, content, Resources=shared)
            content = b"/Fm%d Do" % number
        page.Contents.write(content)
        page.Resources = shared
        if place == "page tree":
            pdf.Root.Pages.Resources = shared
            del page.obj.Resources
    assert "/Pattern" not in first().pages[0].Resources


def test_bookmarks(pdf, first):
    with pdf.open_outline() as outline:
        letter, other = OutlineItem("Letter", 0), OutlineItem("SECRET title", 2)
        letter.children += [OutlineItem("Annex", 1), OutlineItem("SECRET child", 2)]
        other.children.append(OutlineItem("Orphan", 1))
        outline.root.extend([letter, other])
    copy = first()
    letter, orphan = copy.open_outline().root
    assert [letter.title, *(c.title for c in letter.children), orphan.title] == [
        "Letter",
        "Annex",
        "Orphan",
    ]
    assert letter.children[0].destination[0].objgen == copy.pages[1].objgen
    assert copy.Root.Outlines.Count == 3


def test_links(pdf, first):
    inside, outside = ([pdf.pages[index].obj, Name.XYZ, 0, 700, None] for index in (1, 2))
    pdf.Root.Names = Dictionary(Dests=Dictionary(Names=["SECRET name", outside, "annex", inside]))
    for target in (inside, outside, "annex", "SECRET name"):
        annotate(pdf, 0, Name.Link, Dest=target)
        annotate(pdf, 0, Name.Link, A=Dictionary(S=Name.GoTo, D=target))
    annotate(pdf, 0, Name.Link, A=Dictionary(S=Name.URI, URI="https://example.com/"))
    copy = first()
    *links, web = copy.pages[0].Annots
    targets = [link.Dest if "/Dest" in link else link.A.D for link in links]
    assert [(t[0].objgen, t[3], len(t)) for t in targets] == [(copy.pages[1].objgen, 700, 5)] * 4
    assert web.A.URI == "https://example.com/"


def test_form_fields(pdf, first):
    group = pdf.make_indirect(Dictionary(T="customer", FT=Name.Tx))
    name = annotate(pdf, 0, Name.Widget, T="name", V="Ours", Parent=group)
    salary = annotate(pdf, 2, Name.Widget, T="salary", V="SECRET", Parent=group)
    name.A = Dictionary(S=Name.ResetForm, Fields=[salary])
    group.Kids = [name, salary]
    xfa = pdf.make_stream(b"<salary>SECRET</salary>")
    pdf.Root.AcroForm = Dictionary(Fields=[group], CO=[salary, name], XFA=xfa, DA="/F 9 Tf")
    copy = first()
    assert [(f.fully_qualified_name, f.value) for f in copy.acroform.fields] == [
        ("customer.name", "Ours")
    ]
    assert copy.Root.AcroForm.DA == "/F 9 Tf"


def test_replies_threads_previews_and_private_data(pdf, first):
    note = annotate(pdf, 2, Name.Text, Contents="SECRET")
    annotate(pdf, 0, Name.Text, Contents="A reply", IRT=note)
    thread = pdf.make_indirect(Dictionary(I=Dictionary(Title="SECRET")))
    pdf.pages[0].B = [pdf.make_indirect(Dictionary(T=thread, P=pdf.pages[2].obj))]
    pdf.pages[0].PieceInfo = Dictionary(Editor=Dictionary(Private=pdf.make_stream(b"SECRET")))
    pdf.Root.OpenAction = [pdf.pages[2].obj, Name.Fit]
    pdf.Root.Metadata = pdf.make_stream(
        b'<x xmlns:xmp="http://ns.adobe.com/xap/1.0/"><xmp:Thumbnails>SECRET</xmp:Thumbnails></x>'
    )
    assert first().pages[0].Annots[0].Contents == "A reply"


@pytest.mark.parametrize("filler", [0, 600])
def test_structure_tree(pdf, first, filler):
    root = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
    whole = pdf.make_indirect(Dictionary(S=Name.Document, P=root, T="Ours and SECRET"))
    figures = []
    for index, words in enumerate(["One", "Two", *["SECRET"] * (1 + filler)]):
        page = pdf.pages[min(index, 2)].obj
        page.StructParents = min(index, 2)
        figures.append(
            pdf.make_indirect(Dictionary(S=Name.Figure, P=whole, Pg=page, K=0, Alt=words))
        )
    root.K, whole.K = whole, figures
    root.ParentTree = Dictionary(Nums=[0, figures[:1], 1, figures[1:2], 2, figures[2:]])
    pdf.Root.StructTreeRoot = root
    copy = first()
    tree = copy.Root.StructTreeRoot
    kept = [(f.Alt, f.Pg.objgen, list(f.K)) for f in tree.K[0].K]
    assert kept == [("One", copy.pages[0].objgen, [0]), ("Two", copy.pages[1].objgen, [0])]
    assert pikepdf.NumberTree(tree.ParentTree)[1][0].Alt == "Two"


def test_what_hangs_on_an_image(pdf, first):
    image = pdf.pages[0].Resources.XObject.Scan
    image.PieceInfo, image.Origin = Dictionary(Private="SECRET"), pdf.pages[2].obj
    assert "/Origin" not in first().pages[0].Resources.XObject.Scan


def share_resources(pdf, **entries):
    """Page 3 alone uses /Theirs, of which each category can have one."""
    shared = pdf.make_indirect(Dictionary(XObject=Dictionary(Theirs=form(pdf, b"% SECRET"))))
    shared.update({f"/{key}": value for key, value in entries.items()})
    for number, page in enumerate(pdf.pages):
        shared.XObject[f"/Im{number}"] = page.Resources.XObject.Scan
        content = page.Contents.read_bytes().replace(b"/Scan", b"/Im%d" % number)
        page.Contents.write(b"/Theirs Do " * (number == 2) + content)
        page.Resources = shared


def before_the_scan(page, operators):
    page.Contents.write(operators + page.Contents.read_bytes())


@pytest.mark.parametrize(
    "operators",
    [
        b"BT (see /Theirs Do) Tj ET ",
        b"BT (nested (/Theirs Do) and \\) /Theirs Do) Tj ET ",
        b"% /Theirs Do\n",
        b"BT (/Theirs Do)) Tj ET ",
        b"q 0 0 0 0 0 0 cm BI /W 12 /H 1 /BPC 8 /CS /G ID  /Theirs Do  EI Q ",
        b"/Theirs <</Alt (/Theirs Do)>> BDC EMC ",
        b"BT (1/2 % of it) Tj ET ",
    ],
)
def test_only_operators_use_resources(pdf, first, operators):
    share_resources(pdf, Properties=Dictionary(Theirs=Dictionary(ActualText="SECRET")))
    before_the_scan(pdf.pages[0], operators)
    assert list(first().pages[0].Resources.XObject.keys()) == ["/Im0"]


@pytest.mark.parametrize(
    ("name", "operators"),
    [
        (b"/Scan", b") ) ) ] >> " * 20),
        (b"/Sca#", b""),
        (b"/#E9x", b""),
        (b"/Scan", b"BT /F#xy 9 Tf ET "),
    ],
)
def test_malformed_content_keeps_its_scan(cut, name, operators):
    before_the_scan((pdf := scanned_pdf()).pages[0], operators)
    (file,) = cut(saved(pdf, compress_streams=False).replace(b"/Scan", name), [[1]])
    assert read(file)[0].thumbnail.std() > 20


def test_layers_with_their_groups_and_views(pdf, first):
    ours, theirs = (pdf.make_indirect(Dictionary(Type=Name.OCG, Name=n)) for n in ("A", "SECRET"))
    share_resources(pdf, Properties=Dictionary(A=ours, B=theirs))
    before_the_scan(pdf.pages[0], b"/OC /A BDC EMC ")
    before_the_scan(pdf.pages[2], b"/OC /B BDC EMC ")
    annotate(pdf, 0, Name.Link, A=Dictionary(S=Name.SetOCGState, State=[Name.ON, ours, theirs]))
    default = Dictionary(Name="SECRET", Order=[["Ours", ours], ["SECRET", ["SECRET", theirs]]])
    views = [Dictionary(Name="SECRET", ON=[theirs])]
    pdf.Root.OCProperties = Dictionary(OCGs=[ours, theirs], D=default, Configs=views)
    copy = first()
    assert [(group[0], group[1].Name) for group in copy.Root.OCProperties.D.Order] == [
        ("Ours", "A")
    ]
    assert copy.pages[0].Annots[0].A.State[1].Name == "A"


@pytest.mark.parametrize(("chosen", "kept"), [("/SECRET", "/Off"), ("/Ours", "/Ours")])
def test_the_value_of_radio_buttons(pdf, first, chosen, kept):
    group = pdf.make_indirect(Dictionary(T="r", FT=Name.Btn, V=Name(chosen), Opt=["a", "SECRET"]))
    group.Kids = [
        annotate(pdf, index, Name.Widget, Parent=group, AP=Dictionary(N={state: form(pdf, b"")}))
        for index, state in ((0, "/Ours"), (2, "/SECRET"))
    ]
    pdf.Root.AcroForm = Dictionary(Fields=[group])
    (field,) = first().Root.AcroForm.Fields
    assert (field.V, list(field.Opt)) == (Name(kept), ["a", ""])


def test_an_inherited_value_and_a_signature(pdf, first):
    group = pdf.make_indirect(Dictionary(T="all", FT=Name.Tx, V="SECRET"))
    group.Kids = [
        annotate(pdf, 0, Name.Widget, T="own", V="Ours", Parent=group),
        annotate(pdf, 2, Name.Widget, T="heir", Parent=group),
    ]
    value = Dictionary(ByteRange=[0, 1, 2, 3], Contents="SECRET")
    signature = annotate(pdf, 0, Name.Widget, T="signature", FT=Name.Sig, V=value)
    pdf.Root.AcroForm = Dictionary(Fields=[group, signature])
    assert first().pages[0].Annots[0].V == "Ours"


def test_attributes_of_a_table_that_runs_on(pdf, first):
    root = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
    table = pdf.make_indirect(Dictionary(S=Name.Table, P=root, A=Dictionary(Summary="SECRET")))
    rows = []
    for index, name in (0, Name.Ours), (2, Name.Theirs):
        pdf.pages[index].StructParents = index
        entries = Dictionary(S=Name.TR, P=table, Pg=pdf.pages[index].obj, K=0, C=name)
        rows.append(pdf.make_indirect(entries))
    root.K, table.K, root.ParentTree = table, rows, Dictionary(Nums=[0, rows[:1], 2, rows[1:]])
    root.ClassMap = Dictionary(Ours=Dictionary(O=Name.Layout), Theirs=Dictionary(Summary="SECRET"))
    pdf.Root.StructTreeRoot = root
    assert first().Root.StructTreeRoot.ClassMap.keys() == {"/Ours"}


def test_an_empty_structure_tree_is_kept(pdf, first):
    pdf.Root.StructTreeRoot = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
    assert first().Root.StructTreeRoot.Type == Name.StructTreeRoot


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_previews_under_any_prefix(pdf, first, encoding):
    packet = (
        '<?xpacket begin=""?><x xmlns:a="http://ns.adobe.com/xap/1.0/" a:Label="Ours" '
        'xmlns:b="http://ns.adobe.com/xap/1.0/g/img/"><y b:image="SECRET"/>'
        '<a:Thumbnails>SECRET</a:Thumbnails></x><?xpacket end="w"?>'
    )
    pdf.Root.Metadata = pdf.pages[0].Metadata = pdf.make_stream(packet.encode(encoding))
    kept = first().Root.Metadata.read_bytes()
    assert (kept[:9], b'a:Label="Ours"' in kept) == (b"<?xpacket", True)


@pytest.mark.parametrize("place", ["form", "inner form", "annotation"])
@pytest.mark.parametrize("own", [None, {}, {"/ProcSet": [Name.PDF]}])
def test_a_form_gets_from_its_page_what_its_own_resources_lack(pdf, first, place, own):
    share_resources(pdf)
    page = pdf.pages[0]
    drawn = form(
        pdf, page.Contents.read_bytes(), **({} if own is None else {"Resources": Dictionary(own)})
    )
    if place == "inner form":
        drawn = form(pdf, b"/Inner Do", Resources=Dictionary(XObject=Dictionary(Inner=drawn)))
        drawn.Resources.XObject.Im0 = form(pdf, b"")
    page.Resources.XObject.Ours = drawn
    page.Contents.write(b"" if place == "annotation" else b"/Ours Do")
    if place == "annotation":
        annotate(pdf, 0, Name.Stamp, AP=Dictionary(N=drawn)).Rect = [0, 0, 612, 792]
    assert "/Im0" in first().pages[0].Resources.XObject


def test_the_default_resources_of_a_widget(pdf, first):
    share_resources(pdf)
    widget = annotate(pdf, 0, Name.Widget, T="a", FT=Name.Tx, DR=pdf.pages[0].Resources)
    pdf.Root.AcroForm = Dictionary(Fields=[widget])
    assert "/XObject" not in first().pages[0].Annots[0].DR


def test_a_borrowed_form_borrows_from_the_form_that_draws_it(pdf, first):
    page = pdf.pages[0]
    inner = form(pdf, page.Contents.read_bytes(), Resources=Dictionary())
    outer = form(pdf, b"/Inner Do", Resources=page.Resources)
    page.Resources = Dictionary(XObject=Dictionary(Outer=outer, Inner=inner))
    page.Contents.write(b"/Outer Do")
    assert "/Scan" in first().pages[0].Resources.XObject.Outer.Resources.XObject
