import csv
import json
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import dump_svmlight_file

from tests.explanation.samples import blobs, explained, wave
from zerogap import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, explain, load
from zerogap.cli import main


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.ids, self.drawn, self.written = [], [], [], [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        (self.drawn if self.tags[-1:] == ["text"] else self.written).append(data)


def test_users_text_stays_text():
    X, y = blobs(3)
    labels, features = ["<script>x</script>", r"$\frac{a$ & b_1$", "_猫\x00"], ['"><img src=x>', "$5 to $9"]
    options = {"feature_names": features, "row_names": ["<b>row</b>"] * len(X)}
    e = explained(SVC(kernel="linear"), X, np.array(labels, object)[y], **options)
    shown = {*labels[:2], r"_猫\x00", *features}
    page = Page(e.to_html())
    assert shown <= set(page.drawn)
    assert shown | {"<b>row</b>"} <= set(page.written)
    assert not {"script", "img", "b"} & {*page.tags, *Page(e._repr_html_()).tags}
    assert "\x00" not in str(e)
    with pytest.warns(UserWarning, match="Glyph"):
        e.plot(ax=Figure().add_subplot()).draw_without_rendering()


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (NuSVC(), blobs()),
        (LinearSVC(multi_class="crammer_singer"), blobs(3)),
        (LinearSVC(fit_intercept=False), blobs(3, 5)),
        (NuSVR(), wave()),
        (LinearSVR(), wave(2)),
        (OneClassSVM(), blobs()),
        (SVC(kernel="sigmoid", gamma=1), blobs()),
        (SVR(), (wave()[0], np.ones(60))),
        (SVC(kernel="linear"), (np.zeros((4, 2)), [0, 1, 0, 1])),
        (
            SVC(kernel=lambda a, b: np.array([[s.count("a") * t.count("a") for t in b] for s in a])),
            (["aa", "b"], [0, 1]),
        ),
    ],
)
def test_the_page_needs_no_other_file(model, data, tmp_path):
    e = explained(model, *data)
    markup = e.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == markup
    page = Page(markup)
    assert "svg" in page.tags
    assert e.certificate.status in page.written
    assert all(link.startswith("data:") or link[1:] in page.ids for link in page.links)
    assert len(set(page.ids)) == len(page.ids)
    assert "://" not in markup
    assert "nan" not in {text.strip().lower() for text in page.written}


def test_the_page_stays_small():
    X, y = blobs(26, rows=20_000)
    markup = explained(LinearSVC(), X, y).to_html()
    assert len(markup) < 700_000
    assert "A sample of 2,000 of the 20,000 rows" in markup


@pytest.fixture
def trained(tmp_path, capsys):
    X, y = blobs()
    X[0], y[0] = X[y == 0].mean(axis=0) * 2 - X[y == 1].mean(axis=0), 1
    lines = [f"=n{k},{500 + 100 * a},{b},{'ab'[c]}" for k, ((a, b), c) in enumerate(zip(X, y, strict=True))]
    data, model = tmp_path / "data.csv", tmp_path / "model.zg"
    data.write_text("\n".join(["name,mass,length,kind", *lines]))
    assert main(["train", str(data), "--keep", "name", "--kernel", "linear", "-o", str(model)]) == 0
    capsys.readouterr()
    return str(model), str(data)


def test_the_command_speaks_in_the_files_rows_and_units(trained, tmp_path, capsys):
    page, rows = tmp_path / "report.html", tmp_path / "rows.csv"
    assert main(["report", *trained, "-o", str(page), "--rows", str(rows), "--keep", "name", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["certificate"]["status"], result["suspects"][0]) == ("optimal", 2)
    first = next(csv.DictReader(rows.read_text(encoding="utf-8").splitlines()))
    assert [first[name] for name in ("row", "name", "label", "role")] == ["2", "'=n0", "b", "misclassified"]
    markup = Page(page.read_text(encoding="utf-8"))
    assert {"mass", "length", "400"} <= set(markup.drawn)
    assert "=n0" in markup.written


def test_the_command_never_overwrites_its_input(trained, capsys):
    assert main(["report", *trained, "-o", trained[1]]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert main(["report", *trained]) == 0
    assert "support vectors" in capsys.readouterr().out


def test_a_libsvm_model_is_explained_given_its_C(tmp_path, capsys):
    X, y = blobs(3)
    data, model = str(tmp_path / "data.txt"), str(tmp_path / "data.model")
    dump_svmlight_file(X, y, data, zero_based=False)
    assert main(["svm-train", "-q", "-c", "4", data, model]) == 0
    assert main(["report", model, data]) == 1
    assert "does not store C" in capsys.readouterr().err
    assert main(["report", model, data, "-C", "4", "--json"]) == 0
    expected = explained(SVC(C=4, gamma=0.5), X, y).counts
    assert json.loads(capsys.readouterr().out)["counts"] == expected
    assert explain(load(model), X, y, C=4).counts == expected
