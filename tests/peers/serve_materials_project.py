"""Serve the Materials Project's summary route from a table: serve_materials_project.py CSV MONGO_PORT PORT."""

import csv
import sys

import pymongo
import uvicorn
from emmet.api.core.api import MAPI
from emmet.api.resource.utils import CollectionWithKey
from emmet.api.routes.materials.summary.resources import summary_resource
from emmet.core.types.typing import format_identifier
from pymatgen.core import Composition


def document(row):
    composition = Composition(row["formula"])
    return {
        "material_id": format_identifier(row["material_id"], legacy=False),
        "formula_pretty": row["formula"],
        "band_gap": float(row["band_gap_ev"]),
        "nsites": int(row["nsites"]),
        "nelements": len(composition),
        "chemsys": composition.chemical_system,
        "composition_reduced": dict(composition.as_reduced_dict()),
        "deprecated": False,
        "builder_meta": {"license": "BY-C"},
    }


def main(table, mongo_port, port):
    address = f"mongodb://127.0.0.1:{mongo_port}"
    summaries = pymongo.MongoClient(address).mp.summary
    summaries.drop()
    with open(table, encoding="utf-8") as rows:
        summaries.insert_many(map(document, csv.DictReader(rows)))

    resource = summary_resource(CollectionWithKey(pymongo.AsyncMongoClient(address).mp.summary))
    resource.hint_scheme = None  # The hints name indexes that only the live database has.
    uvicorn.run(MAPI(resources={"materials": [resource]}).app, host="127.0.0.1", port=int(port))


if __name__ == "__main__":
    main(*sys.argv[1:])
