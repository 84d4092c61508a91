"""rfc datasets"""

import rfc


def datasets() -> None:
    """List the named data sets: size, source, terms, and whether they are present."""
    from rfc.datasets.named.store import data_folder

    for entry in rfc.datasets.catalogue():
        print("{name}: {size}; {status}\n  source: {source}\n  terms: {terms}".format_map(entry))
    print(f"\nThe data folder is {data_folder()}; RFC_DATA sets it.")
