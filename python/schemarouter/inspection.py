"""Summaries of tools and of plans, without schemas or values."""

from ._contracts import effect_of
from .models.inspection import DecisionTrace, EndpointInspection, RegistryInspection, ToolInspection
from .models.plans import ExecutionPlan
from .models.specs import EndpointSpec, ToolSpec
from .registry import InMemoryRegistry


def inspect_tool(registry: InMemoryRegistry, key: str) -> ToolInspection:
    """One tool's identity and endpoints."""
    return _tool(registry.get(key))


def inspect_registry(registry: InMemoryRegistry) -> RegistryInspection:
    """Every tool, and how many endpoints have each effect."""
    tools = registry.tools()
    effects = [effect_of(endpoint) for tool in tools for endpoint in tool.endpoints]
    return RegistryInspection(
        version=registry.version,
        tool_count=len(tools),
        endpoint_count=len(effects),
        read_only_endpoints=effects.count("read"),
        mutating_endpoints=effects.count("write") + effects.count("destructive"),
        unclassified_endpoints=effects.count("unclassified"),
        tools=[_tool(tool) for tool in tools],
    )


def trace_of(plan: ExecutionPlan) -> DecisionTrace:
    if not isinstance(plan, ExecutionPlan):
        raise TypeError("`decision_traces` takes the plans that `plan` returns")
    own = plan.model_copy(deep=True)
    return DecisionTrace(
        registry_version=own.registry_version,
        routes=[f"{call.tool}.{call.endpoint}" for call in own.calls],
        explanations=[call.explanation for call in own.calls],
        fallbacks=[f"{call.tool}.{call.endpoint}" for route in own.fallback_routes for call in route.alternatives],
        coverage=own.coverage,
    )


def _tool(tool: ToolSpec) -> ToolInspection:
    return ToolInspection(
        key=tool.key,
        fingerprint=tool.fingerprint,
        endpoint_count=len(tool.endpoints),
        endpoints=[_endpoint(endpoint) for endpoint in tool.endpoints],
        **tool.model_dump(exclude={"endpoints", "metadata", "execution_metadata"}),
    )


def _endpoint(endpoint: EndpointSpec) -> EndpointInspection:
    return EndpointInspection(
        fingerprint=endpoint.fingerprint,
        auth_required=endpoint.auth_required,
        parameter_count=len(endpoint.parameters),
        required_parameter_count=sum(parameter.required for parameter in endpoint.parameters),
        output_field_count=len(endpoint.output_fields),
        fields=endpoint.output_fields,
        **endpoint.model_dump(include={"name", "method", "path", "read_only", "destructive", "operation_aliases"}),
    )
