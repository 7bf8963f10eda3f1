"""Complex types, collections, allowed values and units, as SAP's CAP server describes them."""

import pytest

from cli import only_result
from protocol_servers import cap
from servers import proxy

MODEL = """
    service Shop {
      type Size { width: Decimal(9,3) @Measures.Unit: 'mm'; depth: Decimal(9,3) @Measures.Unit: 'cm'; }
      @cds.query.limit: { default: 2, max: 2 }
      entity Parts {
        key ID: Integer; size: Size; tags: many String;
        @assert.range finish: String enum { matt; gloss; };
        price: Decimal(9,2) @Measures.ISOCurrency: currency; currency: String;
      }
    }
"""
ROWS = [
    ("ID", "finish", "size_width", "size_depth", "tags", "price", "currency"),
    (1, "matt", 10.5, 2, '["new"]', 3, "EUR"),
    (2, "gloss", 20, 3, "[]", 4, "JPY"),
    (3, "matt", 30, 4, "[]", 5, "EUR"),
    (4, "matt", 40, 5, "[]", 6, "EUR"),
]
# CAP describes and filters a structure as one, and leaves it to the service to send it as one.
HANDLERS = """
    module.exports = (service) => service.after("each", "Parts", (part) => {
      for (const key of Object.keys(part).filter((key) => key.startsWith("size_"))) {
        (part.size ??= {})[key.slice("size_".length)] = part[key];
        delete part[key];
      }
    });
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odata")
    server = cap(folder, MODEL, ROWS, odata={"flavor": "x4"})
    (folder / "srv/shop.js").write_text(HANDLERS)
    with server:
        yield server


@pytest.fixture(autouse=True)
def recorder(project, server):
    with proxy(server) as recorder:
        project.configure(f'[sources.shop]\nkind = "odata"\nbase_url = "{recorder.url}/odata/v4/shop"')
        yield recorder


def parts(project, *call):
    return only_result(project.call("shop.Parts", *call))["data"]["value"]


def test_a_structure_and_a_collection_come_whole(project):
    assert parts(project, {"ID": 1}, "--fields", "size,tags") == [
        {"size": {"width": 10.5, "depth": 2}, "tags": ["new"]}
    ]


def test_a_part_of_a_structure_takes_a_value_or_a_condition(project, recorder):
    assert parts(project, {"size.depth": 3}, "--fields", "ID") == [{"ID": 2}]
    assert parts(project, {}, "--where", "size.width > 25", "--fields", "ID") == [{"ID": 3}, {"ID": 4}]
    assert "size/width gt 25" in [request.query.get("$filter") for request in recorder.requests]


def test_the_unit_of_a_part_is_converted(project):
    mapping = '[concepts]\nbreadth.unit = "cm"\n[routes."shop.Parts".fields]\nbreadth.path = "size.width"'
    project.configure(project.config.read_text(), mapping)

    assert [record["breadth"] for record in only_result(project.ask("breadth"))["data"]] == [1.05, 2, 3, 4]


def test_a_currency_that_differs_by_record_is_pointed_to_and_never_assumed(project):
    price = project.json("show", "shop.Parts")["input_schema"]["properties"]["price"]

    assert price == {"type": "number", "description": "(Its unit is in `currency`.)"}


def test_only_an_allowed_value_is_sent_and_every_page_keeps_to_it(project, recorder):
    assert "must be one of `matt`, `gloss`" in project.call("shop.Parts", {"finish": "satin"})["error"]["message"]
    assert parts(project, {"finish": "matt"}, "--fields", "ID") == [{"ID": 1}, {"ID": 3}, {"ID": 4}]

    pages = [request.query for request in recorder.requests if request.path.endswith("/Parts")]
    assert [(page["$filter"], page["$select"]) for page in pages] == [("finish eq 'matt'", "ID")] * 2


def test_an_allowed_value_is_recognised_in_a_question(project):
    assert [part["price"] for part in only_result(project.ask("price of gloss parts"))["data"]["value"]] == [4]
