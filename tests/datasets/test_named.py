"""The named sets: their publishers' formats, and downloads from a loopback server."""

import gzip
import hashlib
import io
import shutil
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import folktables
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rfc
from rfc.datasets import NAMED, catalogue, load
from rfc.datasets.named import arrays


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def status(name):
    return next(entry["status"] for entry in catalogue() if entry["name"] == name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RFC_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def publish(tmp_path, folder, monkeypatch):
    """Serves files on loopback, and points a named set at them."""
    (tmp_path / "site").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    site = f"http://127.0.0.1:{server.server_port}"

    def serve(name, files, **changes):
        for file, content in files.items():
            (tmp_path / "site" / file).write_bytes(content)
        originals = tuple(replace(each, address=f"{site}/{each.name}") for each in NAMED[name].originals)
        changes |= {"address": site} if name.startswith("acs") else {"originals": originals}
        monkeypatch.setitem(NAMED, name, replace(NAMED[name], **changes))

    yield serve
    server.shutdown()
    server.server_close()


def test_a_set_downloads_once_and_no_archive_reaches_the_disk(publish, folder, tmp_path, capsys):
    files = {"../../escape/dslr_dslr.csv": "1,2,0\n3,4,1\n", "/f/webcam_webcam.csv": "5,6,1\n", "../evil.py": ""}
    publish("office31", {"office31_resnet50.zip": zipped(files)})
    assert status("office31") == "downloads on first use"
    data = load("office31")
    assert "downloading office31_resnet50.zip" in capsys.readouterr().err
    assert (data.groups.tolist(), data.labels.tolist(), data.X.shape) == ([0, 0, 1], [0, 1, 1], (3, 2))
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == [
        "office31.npz",
        *["office31_resnet50.zip"] * 2,
    ]
    shutil.rmtree(tmp_path / "site")
    (folder / "office31" / "office31_resnet50.zip").unlink()
    assert status("office31") == "present"
    assert np.array_equal(load("office31").X, data.X)


def test_failures_say_which_file_goes_where_and_leave_nothing(publish, folder):
    publish("yale", {})
    with pytest.raises(rfc.InputError, match=r"404.*get CroppedYale\.zip .* put it in .*data/yale"):
        load("yale")
    publish("adult", {"adult.data": b"not the real file"})
    with pytest.raises(rfc.InputError, match="not the published file: its SHA-256"):
        load("adult")
    with pytest.raises(rfc.InputError, match=r"get MNIST_vs_USPS\.mat .* put it in .*data/mnist_usps"):
        load("mnist-usps")
    assert status("mnist-usps").endswith("MNIST_vs_USPS.mat")
    assert not any(path.is_file() for path in folder.rglob("*"))
    publish("yale", {"CroppedYale.zip": b"PK\0 cut short"})
    with pytest.raises(rfc.InputError, match=r"cannot make yale from CroppedYale\.zip"):
        load("yale")


@pytest.mark.parametrize("page", [b"\n<!DOCTYPE html><title>Moved</title>", b'{"error": "sign in"}', b""])
def test_a_page_in_place_of_the_file_is_not_kept(page, publish, folder):
    publish("office31", {"office31_resnet50.zip": page})
    with pytest.raises(rfc.InputError, match="answered with a web page"):
        load("office31")
    assert not any(path.is_file() for path in folder.rglob("*"))
    (folder / "office31" / "office31_resnet50.zip").write_bytes(page)  # as an earlier version left it
    publish("office31", {"office31_resnet50.zip": zipped({"dslr_dslr.csv": "1,2,0\n", "webcam_webcam.csv": "5,6,1\n"})})
    assert len(load("office31").X) == 2


def test_bank_is_a_zip_in_a_zip(publish):
    table = b'"age";"marital";"y"\n30;"married";"no"\n40;"single";"yes"\n'
    nested = zipped({"bank.zip": zipped({"bank.csv": b"", "bank-full.csv": table})})
    publish("bank", {"bank+marketing.zip": nested}, sha256=hashlib.sha256(table).hexdigest())
    assert load("bank").groups.tolist() == ["married", "single"]


def test_uncropped_yale_takes_the_frontal_pose(folder):
    def face(shade):
        content = io.BytesIO()
        Image.new("L", (640, 480), shade).save(content, "PPM")
        return content.getvalue()

    names = ["11_P00A+000E+00", "11_P00A-050E+00", "12_P00A+005E+45", "11_P01A+000E+00", "11_P00_Ambient"]
    (folder / "yale_uncropped").mkdir(parents=True)
    files = {f"B/yaleB{name}.pgm": face(50 * i) for i, name in enumerate(names)}
    (folder / "yale_uncropped" / "ExtendedYaleB.zip").write_bytes(zipped(files))
    data = load("yale-uncropped")
    assert (data.X.shape, data.groups.tolist(), data.labels.tolist()) == ((3, 2016), [0, 1, 1], [11, 11, 12])


@pytest.mark.parametrize("name", ["acs-income", "acs-public-coverage"])
@pytest.mark.slow
def test_census_sets_follow_folktables_and_name_their_state(publish, folder, name):
    rng = np.random.default_rng(0)
    columns = sorted({*folktables.ACSIncome.features, *folktables.ACSPublicCoverage.features, "PUBCOV", "PWGTP"})
    survey = pd.DataFrame(rng.integers(1, 3, (300, len(columns))), columns=columns)
    survey = survey.assign(AGEP=rng.integers(5, 90, 300), PINCP=rng.integers(90_000, size=300), FER=None)
    publish(name, {f"csv_p{state}.zip": zipped({"psam_p48.csv": survey.to_csv(index=False)}) for state in ("tx", "ri")})
    if name == "acs-income":
        rows = survey[(survey.AGEP > 16) & (survey.PINCP > 100)]
        labels, favoured = rows.PINCP > 50_000, rows.RAC1P == 1
    else:
        rows = survey[(survey.AGEP < 65) & (survey.PINCP <= 30_000)]
        labels, favoured = rows.PUBCOV == 1, np.quantile(rows.AGEP, 0.25) >= rows.AGEP
    assert load(f"{name}-ri").name == load(name).name == f"{name}-ri"
    assert status(name) == "present (RI)"
    assert load(f"{name}-tx").name == load(name).name == f"{name}-tx"
    data = load(name)
    assert data.labels.tolist() == labels.astype(int).tolist()
    assert (data.groups != "Other").tolist() == favoured.tolist()
    assert {"RAC1P=1", "AGEP"} <= set(load(name, group="SEX").feature_names)
    task = getattr(folktables, NAMED[name].task)
    features, target, _ = task.df_to_pandas(survey.astype(float))
    stored = pd.read_csv(next(folder.rglob("*_tx_2018.csv.gz")))
    pd.testing.assert_frame_equal(stored, features.join(target).astype(np.int64))


@pytest.mark.slow
class TestWithTheRealFiles:
    def assert_same(self, made, real, here=slice(None), there=slice(None)):
        with np.load(made) as ours, np.load(real) as theirs:
            for name in ("X", "y", "s"):
                assert ours[name].dtype == theirs[name].dtype or name != "X"
                np.testing.assert_array_equal(ours[name][here], theirs[name][there])

    def test_mnist_usps(self, real_file, folder):
        (folder / "mnist_usps").mkdir(parents=True)
        shutil.copy(real_file("mnist_usps/MNIST_vs_USPS.mat"), folder / "mnist_usps")
        load("mnist-usps")
        self.assert_same(folder / "mnist_usps/mnist_usps.npz", real_file("mnist_usps/mnist_usps.npz"))

    @pytest.mark.parametrize(("name", "archive", "count"), [("yale", "CroppedYale", 17), ("mtfl", "MTFL", 20)])
    def test_images(self, real_file, publish, folder, name, archive, count):
        publish(name, {f"{archive}.zip": real_file(f"{name}/{archive}_sample.zip").read_bytes()})
        assert len(load(name).X) == count
        made, real = folder / name / f"{name}.npz", real_file(f"{name}/{name}.npz")
        with np.load(made) as ours, np.load(real) as theirs:
            _, here, there = np.intersect1d(ours["name"], theirs["name"], return_indices=True)
        assert len(here) >= 10
        self.assert_same(made, real, here, there)

    def test_the_mtfl_sample(self, real_file):
        sample = arrays.mtfl_sample(gzip.decompress(real_file("mtfl/training.txt.gz").read_bytes()))
        with np.load(real_file("mtfl/mtfl.npz")) as real:
            np.testing.assert_array_equal(sample["row"], real["row"])

    def test_cora(self, real_file, publish, folder):
        content, packed = gzip.decompress(real_file("cora/cora.content.gz").read_bytes()), io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as tar:
            entry = tarfile.TarInfo("cora/cora.content")
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
        publish("cora", {"cora.tgz": packed.getvalue()})
        data = load("cora")
        self.assert_same(folder / "cora/cora.npz", real_file("cora/cora.npz"))
        assert (data.X.shape, np.bincount(data.groups).tolist(), data.n_clusters) == ((1000, 1432), [500, 500], 7)
        assert not (data.groups[:, None] == data.X).all(axis=0).any()

    def test_adult(self, real_file, publish):
        names = ("adult.data", "adult.test")
        publish("adult", {name: gzip.decompress(real_file(f"adult/{name}.gz").read_bytes()) for name in names})
        data = load("adult")
        assert pd.Series(data.groups).value_counts().to_dict() == {"Male": 30_527, "Female": 14_695}
        assert (data.labels == ">50K").sum() == 11_208

    @pytest.mark.parametrize(
        ("name", "file", "sizes"),
        [
            ("bank", "bank/bank-full.csv.gz", [5_207, 27_214, 12_790]),
            ("acs-income-co", "acs_income/acsincome_co_2018.csv.gz", [3_717, 27_589]),
            (
                "acs-public-coverage-ca",
                "acs_public_coverage/acspubliccoverage_ca_2018_coarse.parquet",
                [19_900, 118_654],
            ),
        ],
    )
    def test_compact_tables(self, real_file, name, file, sizes):
        real_file(file)
        assert np.unique(load(name).groups, return_counts=True)[1].tolist() == sizes
