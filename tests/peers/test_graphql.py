"""Unions, interfaces and SDL, against graphql-js, which validates each query."""

import json

import pytest

from cli import only_result
from gateway import HERE
from protocol_servers import node, node_servers
from servers import proxy

SDL = '''
    schema { query: Root }
    enum Kind { BOOK FILM }
    enum Format { PAPER AUDIO }
    interface Work { id: ID! "What it is called" title: String! }
    type Film implements Work { id: ID! title: String! minutes: Int rating: Float director: Author }
    type Book implements Work { id: ID! title: String! pages: Int rating: Int! author: Author format: Format }
    type Author { name: String! rating: String works(first: Int!): [Work!] }
    union Hit = Film | Book | Author
    type Edge { node: Work }
    type Shelf { edges: [Edge!]! }
    type Root {
        """Find anything by its words"""
        search(text: String!): [Hit!]!
        works(kinds: [Kind!] = [BOOK, FILM]): [Work!]!
        work(id: ID!): Work
    }
    extend type Root { shelf: Shelf total: Int @deprecated }
'''
BOOK = {"__typename": "Book", "id": "1", "title": "Tides", "pages": 212, "rating": 4, "format": "PAPER"}
FILM = {"__typename": "Film", "id": "2", "title": "Dunes", "minutes": 97, "rating": 7.5}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphql")
    (folder / "schema.graphql").write_text(SDL)
    with node(folder, HERE / "serve_graphql.cjs", node_servers(), "schema.graphql", "{port}") as server:
        yield server


@pytest.fixture(autouse=True)
def recorder(project, server):
    (project.folder / "schema.graphql").write_text(SDL)
    with proxy(server) as recorder:
        project.configure(f'[sources.api]\nkind = "graphql"\nbase_url = "{recorder.url}"\nspec = "schema.graphql"')
        yield recorder


def data(project, *call):
    return only_result(project.call(*call))["data"]


def test_sdl_needs_no_request_and_gives_the_contracts_that_introspection_does(project, recorder):
    assert project.json("lock")["routes"] == 5
    assert recorder.requests == []

    project.configure(project.config.read_text().replace('spec = "schema.graphql"', ""))

    assert project.json("diff")["status"] == "ok"
    assert len(recorder.requests) == 1


def test_a_slip_in_sdl_names_its_line(project):
    (project.folder / "schema.graphql").write_text(SDL.replace("type Edge {", "type Edge"))

    assert "not valid SDL at line 10" in project.json("inspect")["sources"][0]["error"]["message"]


def test_each_member_of_a_union_gives_its_own_fields_though_their_types_clash(project):
    author = {"__typename": "Author", "name": "Ursula", "rating": "high"}

    assert data(project, "api.search", {"text": "any"}) == [BOOK, FILM, author]


def test_an_interface_gives_the_fields_of_its_members_also_inside_a_connection(project):
    assert data(project, "api.works") == [BOOK, FILM]
    assert data(project, "api.works", {"kinds": ["FILM"]}) == [FILM]
    assert data(project, "api.shelf") == {"edges": [{"node": BOOK}, {"node": FILM}]}


def test_only_the_members_that_have_a_planned_field_are_asked_for_it(project, recorder):
    found = data(project, "api.works", {}, "--fields", "title,author.name")

    assert found == [{"title": "Tides", "author": {"name": "Ursula"}}, {"title": "Dunes"}]
    query = "query { works { __typename title ... on Book { Book__author: author { name } } } }"
    assert json.loads(recorder.requests[-1].body)["query"] == query


def test_a_value_is_held_to_the_member_that_it_names(project):
    (project.folder / "schema.graphql").write_text(SDL.replace("rating: Float", "rating: Int"))

    assert data(project, "api.work", {"id": 1}) == BOOK
    assert project.call("api.work", {"id": 2})["error"]["kind"] == "invalid_reply"


def test_a_member_that_was_added_later_gives_the_shared_fields(project):
    (project.folder / "schema.graphql").write_text(SDL.replace("Film implements Work", "Film"))

    assert data(project, "api.works") == [BOOK, {"__typename": "Film", "id": "2", "title": "Dunes"}]


def test_a_question_reaches_the_field_of_a_member(project):
    assert only_result(project.ask("pages of the work with id 1"))["data"]["pages"] == 212
