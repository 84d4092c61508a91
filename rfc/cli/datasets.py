"""rfc datasets"""

import rfc
from rfc.cli.answering import Reply


def datasets() -> Reply:
    """List the named data sets: size, source, terms, and whether they are present."""
    from rfc.datasets.named.store import data_folder

    for entry in rfc.datasets.catalogue():
        print("{name}: {size}; {status}\n  source: {source}\n  terms: {terms}".format_map(entry))
    print(f"\nThe data folder is {data_folder()}; RFC_DATA sets it.")
    return Reply(lambda: {"folder": data_folder(), "datasets": rfc.datasets.catalogue()})
