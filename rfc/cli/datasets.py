"""rfc datasets"""

import rfc
from rfc.cli.answering import Reply


def datasets() -> Reply:
    """List the named data sets: size, source, terms, and whether they are present."""
    from rfc.cli.listings import Catalogue, Entry
    from rfc.datasets.named.store import data_folder

    found = Catalogue(folder=str(data_folder()), datasets=[Entry(**each) for each in rfc.datasets.catalogue()])
    for entry in found.datasets:
        print(f"{entry.name}: {entry.size}; {entry.status}\n  source: {entry.source}\n  terms: {entry.terms}")
    print(f"\nThe data folder is {found.folder}; RFC_DATA sets it.")
    return Reply(found)
