"""The sets with ready-made features: from their publishers' files to the arrays of a compact .npz file."""

import io
import re
from pathlib import Path

import numpy as np

from rfc.datasets.named.store import member, members, verify

Arrays = dict[str, np.ndarray]

CORA_GROUP_WORD = 1177
CORA_SHA256 = "b8ebed0fd45e53995abafd1b70cf6a9fcc8f86abc5826d69b97fe6ca46e9c8ee"
# Pose 00 is the frontal one, and the only one in the cropped set. Ambient images have no angles.
_FACE = re.compile(r"yaleB(\d\d)_P00A([+-]\d{3})E([+-]\d\d)\.pgm")


def _pixels(content: bytes, mode: str) -> np.ndarray:
    from PIL import Image

    with Image.open(io.BytesIO(content), formats=("PPM", "JPEG", "PNG")) as image:
        return np.asarray(image.convert(mode).resize((42, 48), Image.Resampling.BICUBIC)).ravel()


def _two_domains(features: list[np.ndarray], classes: list[np.ndarray]) -> Arrays:
    domain = np.repeat([0, 1], [len(part) for part in features])
    return {"X": np.vstack(features).astype(np.float32), "y": np.concatenate(classes).astype(np.int64), "s": domain}


def mnist_usps(original: Path) -> Arrays:
    from scipy.io import loadmat

    mat = loadmat(original)
    return _two_domains([mat["X_src"].T, mat["X_tar"].T], [mat["Y_src"].ravel(), mat["Y_tar"].ravel()])


def office31(original: Path) -> Arrays:
    files = (member(original, f"{domain}_{domain}.csv") for domain in ("dslr", "webcam"))
    tables = [np.loadtxt(io.BytesIO(content), delimiter=",", ndmin=2) for content in files]
    return _two_domains([table[:, :-1] for table in tables], [table[:, -1] for table in tables])


def yale(original: Path) -> Arrays:
    """The group is whether the light comes from 45 degrees or more to a side, above or below."""
    faces = {path.name: _pixels(image, "L") for path, image in members(original, lambda p: _FACE.fullmatch(p.name))}
    if not faces:
        raise ValueError("it holds no frontal faces")
    names = sorted(faces)
    subject, azimuth, elevation = np.array([_FACE.findall(name)[0] for name in names]).astype(np.int64).T
    return {
        "X": np.array([faces[name] for name in names]),
        "y": subject,
        "s": (np.maximum(np.abs(azimuth), np.abs(elevation)) >= 45).astype(np.int64),
        "azimuth": azimuth,
        "elevation": elevation,
        "name": np.array(names),
    }


def mtfl_sample(annotations: bytes) -> Arrays:
    """Everyone with glasses (group 0) and as many without, from the LFW images: the others include nudity."""
    lines = [line.split() for line in annotations.decode("ascii").splitlines() if line.strip()]
    names = np.array([line[0] for line in lines])
    gender, glasses = (np.array([int(line[column]) - 1 for line in lines]) for column in (11, 13))
    wearing, bare = (np.flatnonzero(np.char.startswith(names, "lfw_5590") & (glasses == g)) for g in (0, 1))
    rows = np.r_[wearing, np.sort(np.random.default_rng(0).choice(bare, min(len(wearing), len(bare)), replace=False))]
    return {"y": gender[rows], "s": glasses[rows], "row": rows, "name": names[rows]}


def mtfl(original: Path) -> Arrays:
    sample = mtfl_sample(member(original, "training.txt"))
    wanted = set(sample["name"])  # with backslashes, as the annotations have them
    found = members(original, lambda path: "\\".join(path.parts[-2:]) in wanted)
    images = {"\\".join(path.parts[-2:]): _pixels(content, "RGB") for path, content in found}
    return {"X": np.array([images[name] for name in sample["name"]]), **sample}


def cora(original: Path) -> Arrays:
    content = verify(member(original, "cora.content"), CORA_SHA256, f"cora.content in {original}")
    papers = [line.split("\t") for line in content.decode("ascii").splitlines()]
    words = np.array([[cell == "1" for cell in paper[1:-1]] for paper in papers], np.uint8)
    classes, y = np.unique([paper[-1] for paper in papers], return_inverse=True)
    paper_id = np.array([int(paper[0]) for paper in papers])
    return {
        "X": words,
        "y": y,
        "s": words[:, CORA_GROUP_WORD].astype(np.int64),
        "classes": classes,
        "paper_id": paper_id,
    }
