"""The engine's ranking as candidates."""

from pydantic_core import to_json

from ._catalogue import Catalogue
from ._driver import Driver
from ._native import stems
from ._planning import Request, as_request, query_of
from .models.retrieval import CapabilityRetrieval, CapabilityRouteCandidate, CapabilityRouteRetrieval

MAX_K = 1000


async def retrieve(
    driver: Driver, catalogue: Catalogue, request: Request, k: int, *, executable: bool = False
) -> CapabilityRetrieval:
    check_k(k)
    if isinstance(request, str):
        written = query = request
    else:
        request = as_request(request)
        written, query = request.query, query_of(request)
    version = catalogue.registry.version
    total, ranked = await driver.perform("retrieve", {"query": query, "k": k, "executable": executable})
    words = stems(query)
    candidates = [
        catalogue.route_with(tool, endpoint, contract, driver).card.candidate(rank, score, components, words)
        for rank, (tool, endpoint, contract, score, components) in enumerate(ranked, 1)
    ]
    head = {
        "query": written,
        "registry_version": version,
        "requested_k": k,
        "total_ranked": total,
        "executable_only": executable,
    }
    return CapabilityRetrieval.model_validate_json(
        b'%b,"candidates":[%b]}' % (to_json(head)[:-1], b",".join(candidates))
    )


def without_schemas(found: CapabilityRetrieval) -> CapabilityRouteRetrieval:
    kept = CapabilityRouteCandidate.model_fields
    candidates = [{name: getattr(candidate, name) for name in kept} for candidate in found.candidates]
    return CapabilityRouteRetrieval.model_validate({**dict(found), "candidates": candidates})


def check_k(k: object) -> None:
    if isinstance(k, bool) or not isinstance(k, int) or not 1 <= k <= MAX_K:
        raise ValueError(f"`k` is {k!r}; give a number from 1 to {MAX_K}")
