import numpy as np
import pytest
from sklearn.datasets import load_digits

import rfc
from rfc.datasets import load


def test_digits_is_each_image_and_its_negative(digits):
    images = load_digits()
    assert np.array_equal(digits.X[digits.groups == 0], images.data)
    assert np.array_equal(digits.X[digits.groups == 1], 16 - images.data)
    assert np.array_equal(digits.labels[digits.groups == 1], images.target)
    assert digits.settings("sfd-published") == {"n_clusters": 10, "p": 1, "q": 5}
    assert digits.settings("sfd") == {"n_clusters": 10}


@pytest.mark.parametrize(("name", "k"), [("mnist-usps", 10), ("office31", 31), ("yale", 38)])
def test_image_sets_are_standardised_as_one_matrix(name, k, tmp_path, monkeypatch):
    stem = name.replace("-", "_")
    (tmp_path / stem).mkdir()
    np.savez(tmp_path / stem / f"{stem}.npz", X=np.array([[0, 200], [0, 200]], np.uint8), s=[0, 1], y=[3, 4])
    monkeypatch.setenv("RFC_DATA", str(tmp_path))
    data = load(name)
    assert pytest.approx(np.array([[-1, 1], [-1, 1]])) == data.X
    assert (data.name, data.n_clusters) == (name, k)


def test_a_users_file_is_taken_as_it_is(npz):
    data = load(npz(X=[[1, 2], [3, 4], [5, 6]], s=[b"f", b"m", b"f"], y=["x", "y", "y"]))
    assert data.X.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert (data.name, data.groups.tolist(), data.n_clusters) == ("people", ["f", "m", "f"], 2)
    assert load(npz(X=np.eye(2), s=[0, 1])).labels is None


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.eye(2), "groups": [0, 1]}, "but holds X, groups"),
        ({"X": np.eye(2), "s": np.array(["a", "b"], object)}, "Nothing is unpickled"),
        ({"X": np.eye(2), "s": [0, 1, 1]}, "s has 3 values for 2 rows"),
        ({"X": np.eye(2), "s": [0, 1], "y": [0]}, "y has 1 values for 2 rows"),
        ({"X": [[0, 1], [np.nan, 1]], "s": [0, 1]}, "nan in row 1, column 0"),
        ({"X": [["a"], ["b"]], "s": [0, 1]}, "real numbers only"),
        ({"X": [1, 2], "s": [0, 1]}, r"shape \(2,\)"),
    ],
)
def test_bad_files(npz, arrays, message):
    with pytest.raises(rfc.InputError, match=message):
        load(npz(**arrays))


def test_other_arrays_can_take_the_roles(npz):
    data = load(
        npz(X=np.eye(4), s=[0, 1, 0, 1], age=[20, 30, 40, 22], found=[5, 5, 6, 6]), cut={"age": 25}, clusters="found"
    )
    assert data.groups.tolist() == ["age<25", "age>=25", "age>=25", "age<25"]
    assert data.clusters.tolist() == [5, 5, 6, 6]
    assert np.array_equal(data.X, np.eye(4))


def test_unknown_names_and_broken_files(npz):
    with pytest.raises(rfc.InputError, match="digits, mnist-usps, office31, yale"):
        load("digit")
    path = npz(X=np.eye(2), s=[0, 1])
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(rfc.InputError, match="cannot read"):
        load(path)
