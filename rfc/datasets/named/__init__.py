"""The data sets of the papers, prepared as the papers prepare them."""

import re
import tarfile
import zlib
from dataclasses import replace
from zipfile import BadZipFile

from rfc.datasets.named import arrays
from rfc.datasets.named.census import Census
from rfc.datasets.named.sources import Adult, ArraySet, Bank, Digits, Source, cora_sample
from rfc.datasets.named.store import Original, data_folder
from rfc.datasets.table import RawTable
from rfc.errors import InputError
from rfc.spec import DataSpec

_UCI = "https://archive.ics.uci.edu"
_ARCHIVED = "https://web.archive.org/web/20220127084451id_/"  # the publisher's own address is dead
_YALE = {
    "credit": "Extended Yale Face Database B: Georghiades et al. (2001), Lee et al. (2005)",
    "terms": "research use, with acknowledgement; shows real people",
}
_CENSUS = {
    "credit": "U.S. Census Bureau, 2018 ACS; task by Ding et al. (2021)",
    "terms": "U.S. Government work; attempts to identify a respondent are forbidden",
}

_SOURCES = [
    Digits(name="digits", size="3,594 x 64", credit="UCI, as shipped with scikit-learn", terms="CC BY 4.0"),
    ArraySet(
        name="mnist-usps",
        size="3,800 x 256",
        credit="LeCun et al. (1998) and Hull (1994); subset by Long et al. (2013)",
        terms="none stated",
        originals=(
            Original(
                "MNIST_vs_USPS.mat",
                "https://mega.nz/folder/oHJ2UCoK#r62nRoZ0gH8NXIcgmyWReA",
                direct=False,
                sha256="2b87e5a793e77826417e6c483e0850d6666c9746717bce2561db43f3f30efd4d",
            ),
        ),
        to_arrays=arrays.mnist_usps,
        n_clusters=10,
        params={"fsc": {"metric": "manhattan"}},
    ),
    ArraySet(
        name="office31",
        size="1,293 x 2,048",
        credit="Saenko et al. (2010); ResNet-50 features of the dslr and webcam images",
        terms="none stated; distributed for research",
        originals=(
            Original("office31_resnet50.zip", "https://wjdcloud.blob.core.windows.net/dataset/office31_resnet50.zip"),
        ),
        to_arrays=arrays.office31,
        n_clusters=31,
    ),
    ArraySet(
        name="yale",
        size="2,414 x 2,016",
        credit=_YALE["credit"],
        terms=_YALE["terms"],
        originals=(
            Original("CroppedYale.zip", f"{_ARCHIVED}http://vision.ucsd.edu/extyaleb/CroppedYaleBZip/CroppedYale.zip"),
        ),
        to_arrays=arrays.yale,
        n_clusters=38,
    ),
    ArraySet(
        name="yale-uncropped",
        size="2,414 x 2,016",
        credit=_YALE["credit"],
        terms=_YALE["terms"],
        originals=(Original("ExtendedYaleB.zip", "the database's publishers, as one zip of the .pgm images,", False),),
        to_arrays=arrays.yale,
        n_clusters=38,
    ),
    ArraySet(
        name="mtfl",
        size="1,578 x 6,048",
        credit="Zhang et al. (2014); images from Labeled Faces in the Wild",
        terms="none stated, so research use only; shows real people",
        originals=(Original("MTFL.zip", "https://mmlab.ie.cuhk.edu.hk/projects/TCDCN/data/MTFL.zip"),),
        to_arrays=arrays.mtfl,
        n_clusters=2,
    ),
    ArraySet(
        name="cora",
        size="1,000 x 1,432",
        credit="McCallum et al. (2000); selection by Sen et al. (2008)",
        terms="none stated",
        originals=(Original("cora.tgz", "https://linqs-data.soe.ucsc.edu/public/lbc/cora.tgz"),),
        to_arrays=arrays.cora,
        n_clusters=7,
        finish=cora_sample,
    ),
    Adult(
        name="adult",
        size="45,222 x 15",
        credit="Becker and Kohavi (1996), UCI",
        terms="CC BY 4.0",
        originals=tuple(
            Original(name, f"{_UCI}/ml/machine-learning-databases/adult/{name}", sha256=sha256)
            for name, sha256 in [
                ("adult.data", "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d"),
                ("adult.test", "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05"),
            ]
        ),
    ),
    Census(
        name="acs-income",
        size="135,924 x 11 in Texas",
        credit=_CENSUS["credit"],
        terms=_CENSUS["terms"],
        task="ACSIncome",
        label="PINCP",
    ),
    Census(
        name="acs-public-coverage",
        size="98,928 x 20 in Texas",
        credit=_CENSUS["credit"],
        terms=_CENSUS["terms"],
        task="ACSPublicCoverage",
        label="PUBCOV",
    ),
    Bank(
        name="bank",
        size="45,211 x 17",
        credit="Moro, Laureano and Cortez (2011), UCI",
        terms="CC BY 4.0",
        originals=(Original("bank+marketing.zip", f"{_UCI}/static/public/222/bank+marketing.zip"),),
        sha256="d1513ec63b385506f7cfce9f2c5caa9fe99e7ba4e8c3fa264b3aaf0f849ed32d",
    ),
]
NAMED: dict[str, Source] = {source.name: source for source in _SOURCES}


def _resolve(name: str) -> Source | None:
    """A census set's name may end in a state, as in acs-income-ca."""
    if isinstance(source := NAMED.get(name), Census):
        return source.at_hand(data_folder() / source.stem)
    if (match := re.fullmatch(r"(.*)-([a-z]{2})", name)) and isinstance(census := NAMED.get(match[1]), Census):
        return census.for_state(match[2])
    return source


def is_named(name: str) -> bool:
    return _resolve(name) is not None


def read_named(name: str, how: DataSpec) -> RawTable | None:
    """The named set, fetched and cached first if need be. None if there is no such name."""
    if (source := _resolve(name)) is None:
        return None
    folder = data_folder() / source.stem
    compact = source.compact(folder)
    if not all(path.exists() for path in compact):
        try:
            source.convert([original.obtain(folder) for original in source.originals], compact)
        except InputError:
            raise
        except (OSError, EOFError, KeyError, IndexError, ValueError, BadZipFile, tarfile.TarError, zlib.error) as error:
            files = " and ".join(original.name for original in source.originals)
            raise InputError(f"cannot make {name} from {files} in {folder}: {error!r}") from None
    # Where a set's rows were joined or sampled, lines of a file would mislead.
    table = source.read(compact, how)
    return replace(table, frame=table.frame.reset_index(drop=True), row_word="row")


def catalogue() -> list[dict[str, str]]:
    """Each named set's name, size (rows x columns), source, terms and status. Nothing is read or fetched."""
    entries = []
    for name, listed in NAMED.items():
        source = _resolve(name) or listed
        folder = data_folder() / source.stem
        absent = [original for original in source.originals if not (folder / original.name).exists()]
        if all(path.exists() for path in source.compact(folder)) or not absent:
            status = f"present ({source.state.upper()})" if isinstance(source, Census) else "present"
        elif all(original.direct for original in absent):
            status = "downloads on first use"
        else:
            status = f"needs {folder / absent[0].name}"
        entries.append(
            {"name": name, "size": source.size, "source": source.credit, "terms": source.terms, "status": status}
        )
    return entries
