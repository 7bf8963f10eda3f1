"""The shipped provider profiles, with every address moved to a local server, and the recorded replies to serve."""

from urllib.parse import unquote

from servers import Recorder


def materials_project(rest, optimade, cooldown="30s"):
    return f"""
        [providers.materials-project]
        rest.base_url = "{rest.url}"
        rest.cooldown = "{cooldown}"
        optimade.base_url = "{optimade.url}"
    """


def provider(name, server):
    """A provider with one access path."""
    return f'[providers.{name}]\nbase_url = "{server.url}"'


def unavailable():
    return Recorder(lambda _: (503, {}, b""))


def arxiv(materials):
    """arXiv's recorded replies. Any search gets the one recorded page."""
    by_id = {"1605.08386": "one-entry", "astro-ph/0601001": "old-style-id", "0000.0000": "empty", None: "search-page-1"}

    def answer(request):
        name = by_id.get(request.query.get("id_list"), "error-400")
        body = (materials / f"arxiv/{name}.xml").read_bytes()
        return 400 if name == "error-400" else 200, {"Content-Type": "application/atom+xml; charset=utf-8"}, body

    return Recorder(answer)


def crossref(materials):
    """Crossref's recorded replies. Any search gets the one recorded page."""
    by_path = {"/works": "works-select", "/works/10.1371/journal.pone.0033693": "work"}

    def answer(request):
        if name := by_path.get(unquote(request.path)):
            return 200, {"Content-Type": "application/json"}, (materials / f"crossref/{name}.json").read_bytes()
        return 404, {"Content-Type": "text/plain"}, b"Resource not found."

    return Recorder(answer)
