"""The router."""

import asyncio
import dataclasses
import inspect
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json
from typing_extensions import Self, Unpack

from ._contracts import effect_of
from ._driver import Blocking, Concurrent, Driver, Json, complete
from ._execution import Execution, Host, call_of
from ._imports import Import, kind_of, slug
from ._native import Engine
from ._planning import as_request, make_plan, question_of
from ._requests import Config, Request, Requests
from .callables import FunctionInvoker, ToolIdentity, ToolOptions
from .errors import PlanValidationError, RegistrationError, SchemaSourceError, refuse_unsupported
from .executor import Executor
from .models.inspection import ExecutionInspection, HealthSnapshot, RegistryInspection, RouterInspection
from .models.plans import ExecutionPlan, PlanRequest, ToolResult
from .models.runs import RunConfig
from .models.specs import ToolSpec
from .policy import ApprovalCallback, ExecutionHooks, ExecutionPolicy, engine_rules
from .registry import InMemoryRegistry, Invoker, Route

_REPLACEMENTS = {
    "http_client": "`trusted_headers`, or a source's `proxy` and `ca_file` in schemarouter.toml",
    "analyzer": "`[decision]` in schemarouter.toml",
    "mcp_client_factory": "`add_mcp_stdio`, or `add_url` with `kind='mcp'`",
    "adapter_registry": "`add_bound_tool`, or a source with `kind = 'plugin'` in schemarouter.toml",
    "network_policy": "a source's `allow_origins` in schemarouter.toml",
    "registry": "`router.registry.register`",
    "schema_headers": "`trusted_headers`, with a `base_url` on the document's origin",
}


class SchemaRouter(Requests):
    """One catalogue of tools: retrieve the few that fit a request, or plan and run calls that policy permits."""

    def __init__(
        self,
        *,
        policy: ExecutionPolicy | None = None,
        approval_callback: ApprovalCallback | None = None,
        execution_hooks: ExecutionHooks | None = None,
        structural_retrieval: bool = False,  # Ranking is always structural.
        unavailable_cooldown_seconds: float = 30.0,
        **replaced: object,
    ) -> None:
        _refuse(replaced)
        self._open(None, policy or ExecutionPolicy(), approval_callback, execution_hooks, unavailable_cooldown_seconds)

    @classmethod
    def from_config(
        cls,
        path: str | os.PathLike[str] = "schemarouter.toml",
        *,
        approval_callback: ApprovalCallback | None = None,
        execution_hooks: ExecutionHooks | None = None,
        unavailable_cooldown_seconds: float = 30.0,
    ) -> Self:
        """The router of a configuration file, or of the one in a folder. Its `[policy]` governs Python tools too."""
        router = cls.__new__(cls)
        router._open(os.fspath(path), None, approval_callback, execution_hooks, unavailable_cooldown_seconds)
        for name in complete(router._blocking.perform("sources", {})):
            router.registry._adopt(name)
        return router

    @classmethod
    async def from_url(cls, url: str, **options: Any) -> Self:
        """A router with one source. It takes the keywords of the constructor and of `add_url`."""
        own = inspect.signature(SchemaRouter).parameters
        router = cls(**{name: value for name, value in options.items() if name in own})
        await router.add_url(url, **{name: value for name, value in options.items() if name not in own})
        return router

    def _open(
        self,
        path: str | None,
        policy: ExecutionPolicy | None,
        approval: ApprovalCallback | None,
        hooks: ExecutionHooks | None,
        cooldown: float,
    ) -> None:
        if not cooldown >= 0:
            raise ValueError("`unavailable_cooldown_seconds` cannot be negative")
        rules = list(engine_rules(policy)) if policy else []
        setup = {"config": path, "rules": rules, "approver": approval is not None, "hooks": hooks is not None}
        try:
            engine = Engine(to_json(setup).decode())
        except ValueError as error:
            raise RegistrationError(str(error)) from None
        blocking = Blocking(engine)
        self.registry = InMemoryRegistry(blocking, cooldown)
        self.executor = Executor(self.registry, blocking)
        self._policy, self._cooldown = policy, cooldown
        self._imports: dict[str, Import] = {}
        self._probes: dict[tuple[str, str], tuple[Callable[[], Any], HealthSnapshot]] = {}
        host = Host(self.registry, approval, hooks or ExecutionHooks(), has_config_file=path is not None)
        super().__init__(host, blocking, Concurrent(engine), RunConfig())

    def add_callable(
        self, function: Callable[..., Any], *, replace: bool = False, **options: Unpack[ToolOptions]
    ) -> str:
        """Registers a function, sync or async, as a tool whose sole endpoint is `call`, and gives its key."""
        invoker = FunctionInvoker(function)
        offload = not inspect.iscoroutinefunction(function)
        return self.add_bound_tool(invoker.describe(options), invoker, replace=replace, offload_sync=offload)

    def add_tool(self, tool: ToolSpec, *, replace: bool = False) -> str:
        """Registers a contract without the means to call it."""
        return self.registry.register(tool, replace=replace)

    def add_bound_tool(
        self, tool: ToolSpec, invoker: Invoker, *, replace: bool = False, offload_sync: bool = False
    ) -> str:
        """Registers a contract with `invoker(endpoint_name, arguments)`, sync or async."""
        return self.registry._add(tool, invoker, offload=offload_sync, replacing=replace)

    def add_langchain_tool(
        self, tool: Any, *, remote: bool = True, replace: bool = False, **options: Unpack[ToolIdentity]
    ) -> str:
        """Registers a LangChain tool."""
        from .integrations.langchain import LangChainToolInvoker, tool_from_langchain

        spec = tool_from_langchain(tool, remote=remote, **options)
        return self.add_bound_tool(spec, LangChainToolInvoker(tool), replace=replace)

    def add_llamaindex_tool(
        self, tool: Any, *, remote: bool = True, replace: bool = False, **options: Unpack[ToolIdentity]
    ) -> str:
        """Registers a LlamaIndex tool."""
        from .integrations.llamaindex import LlamaIndexToolInvoker, tool_from_llamaindex

        spec = tool_from_llamaindex(tool, remote=remote, **options)
        return self.add_bound_tool(spec, LlamaIndexToolInvoker(tool), replace=replace)

    async def add_url(
        self,
        url: str,
        *,
        kind: str = "auto",
        name: str | None = None,
        namespace: str | None = None,
        provider: str | None = None,
        access_mode: str | None = None,
        replace: bool = False,
        base_url: str | None = None,
        trusted_headers: Mapping[str, str] | None = None,
        trust_annotations: bool = False,
        timeout: float = 20.0,
        **replaced: object,
    ) -> ToolSpec:
        """Imports an OpenAPI document, or an MCP, OPTIMADE, GraphQL, OData or OpenRPC server, as one tool."""
        _refuse(replaced)
        source = Import(
            kind_of(url, kind),
            provider,
            access_mode,
            timeout,
            url=url,
            base_url=base_url,
            headers=trusted_headers or {},
            trust_annotations=trust_annotations,
        )
        name = name or await source.own_name(self._concurrent)
        key = await self._import(self._concurrent, source, name, namespace, replacing=replace)
        return await asyncio.to_thread(self.registry.get, key)

    async def add_mcp_stdio(
        self,
        command: str,
        *,
        args: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        allowed_commands: Sequence[str] = (),
        name: str | None = None,
        namespace: str | None = None,
        provider: str | None = None,
        access_mode: str | None = None,
        replace: bool = False,
        trust_annotations: bool = False,
        timeout: float = 20.0,
    ) -> ToolSpec:
        """Starts an MCP server and imports its tools. They are unclassified, unless you `trust_annotations`."""
        if allowed_commands and command not in allowed_commands:
            raise SchemaSourceError(f"`{command}` is not among `allowed_commands`")
        source = Import(
            "mcp",
            provider,
            access_mode,
            timeout,
            command=[command, *args],
            env=env or {},
            folder=os.fspath(cwd) if cwd else None,
            trust_annotations=trust_annotations,
        )
        key = await self._import(
            self._concurrent, source, name or slug(Path(command).stem), namespace, replacing=replace
        )
        return await asyncio.to_thread(self.registry.get, key)

    def bind_openapi(
        self, tool_key: str, *, base_url: str, trusted_headers: Mapping[str, str] | None = None, timeout: float = 20.0
    ) -> None:
        """Says where the calls of an imported OpenAPI document go. The document is read again."""
        tool, earlier = self.registry._entry(tool_key).tool, self._imports.get(tool_key)
        if earlier is None or earlier.kind != "openapi" or tool_key not in self.registry._imported:
            raise RegistrationError(f"`{tool_key}` is not an OpenAPI document that `add_url` imported")
        source = dataclasses.replace(earlier, base_url=base_url, headers=trusted_headers or {}, timeout=timeout)
        complete(self._import(self._blocking, source, tool.name, tool.namespace, replacing=True))

    def remove_tool(self, tool_key: str) -> ToolSpec:
        tool = self.registry.unregister(tool_key)
        self._probes = {route: probe for route, probe in self._probes.items() if route[0] != tool_key}
        return tool

    async def aremove_tool(self, tool_key: str) -> ToolSpec:
        return await asyncio.to_thread(self.remove_tool, tool_key)

    def plan(self, request: Request) -> ExecutionPlan:
        """Plans a request, and calls nothing."""
        return complete(make_plan(self._blocking, self.registry, as_request(request)))

    async def aplan(self, request: Request) -> ExecutionPlan:
        return await make_plan(self._concurrent, self.registry, as_request(request))

    async def execute(self, plan: ExecutionPlan, *, config: Config = None) -> list[ToolResult]:
        """Runs a plan. Each call passes the gate, whoever made or edited it."""
        return await Execution(self._host, self._concurrent).run(plan.model_copy(deep=True), self._settings(config))

    def call(
        self,
        tool_key: str,
        endpoint: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        fields: Sequence[str] = (),
        config: Config = None,
    ) -> ToolResult:
        """Calls a route by name, if policy permits."""
        return complete(self._call(self._blocking, self._named(tool_key, endpoint), arguments, fields, config))

    async def acall(
        self,
        tool_key: str,
        endpoint: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        fields: Sequence[str] = (),
        config: Config = None,
    ) -> ToolResult:
        return await self._call(self._concurrent, self._named(tool_key, endpoint), arguments, fields, config)

    def ask(self, request: Request) -> dict[str, Any]:
        """What `schemarouter ask --json` prints. It only ever reads, and reports a failure in `status`."""
        return complete(self._ask(self._blocking, request))

    async def aask(self, request: Request) -> dict[str, Any]:
        return await self._ask(self._concurrent, request)

    def with_config(self, config: Config) -> "ConfiguredSchemaRouter":
        return ConfiguredSchemaRouter(self, config)

    def mark_access_unavailable(self, tool_key: str, endpoint: str, *, cooldown_seconds: float | None = None) -> None:
        """Skips a route until its cooldown is over."""
        complete(self._mark(tool_key, endpoint, self._cooldown if cooldown_seconds is None else cooldown_seconds))

    def mark_access_available(self, tool_key: str, endpoint: str) -> None:
        complete(self._mark(tool_key, endpoint, None))

    def unavailable_access_paths(self) -> tuple[tuple[str, str], ...]:
        healths = complete(self._blocking.perform("health", {}))
        return tuple((tool, endpoint) for tool, endpoint, health in healths if health == "unavailable")

    def register_health_probe(self, tool_key: str, endpoint: str, probe: Callable[[], Any]) -> None:
        """`probe`, sync or async, says whether a route is up."""
        self.registry._route(tool_key, endpoint)
        self._probes[tool_key, endpoint] = probe, HealthSnapshot(tool=tool_key, endpoint=endpoint)

    async def check_health_once(self) -> tuple[HealthSnapshot, ...]:
        """Runs every probe, and marks its route by the outcome. A probe that raises says that the route is down."""

        async def check(probe: Callable[[], Any], snapshot: HealthSnapshot) -> None:
            try:
                snapshot.healthy, snapshot.error = await self._concurrent.call(probe, offload=True) is True, None
            except Exception as error:
                snapshot.healthy, snapshot.error = False, type(error).__name__
            seconds = None if snapshot.healthy else self._cooldown
            mark = {"tool": snapshot.tool, "endpoint": snapshot.endpoint, "seconds": seconds}
            await self._concurrent.perform("mark", mark)

        await asyncio.gather(*(check(*registered) for registered in self._probes.values()))
        return self.health_snapshots()

    def health_snapshots(self) -> tuple[HealthSnapshot, ...]:
        return tuple(snapshot.model_copy() for _, snapshot in self._probes.values())

    def inspect(self) -> RouterInspection:
        """The tools, their bindings and their health."""
        tools, states = list(self.registry.tools()), self.executor.binding_states()
        effects = [effect_of(endpoint) for tool in tools for endpoint in tool.endpoints]
        return RouterInspection(
            registry=RegistryInspection(
                version=self.registry.version,
                tool_count=len(tools),
                endpoint_count=len(effects),
                read_only_endpoints=effects.count("read"),
                mutating_endpoints=effects.count("write") + effects.count("destructive"),
                unclassified_endpoints=effects.count("unclassified"),
                tools=tools,
            ),
            execution=ExecutionInspection(
                policy=dataclasses.asdict(self._policy) if self._policy else None,
                bound_tools=[key for key, state in states.items() if state == "ready"],
                binding_states=states,
                unavailable_access_paths=list(self.unavailable_access_paths()),
                health_probes=list(self.health_snapshots()),
            ),
            engine=complete(self._blocking.perform("inspect", {})),
        )

    @property
    def input_schema(self) -> dict[str, Any]:
        return PlanRequest.model_json_schema()

    @property
    def output_schema(self) -> dict[str, Any]:
        return TypeAdapter(list[ToolResult]).json_schema()

    @property
    def config_schema(self) -> dict[str, Any]:
        return RunConfig.model_json_schema()

    async def aclose(self) -> None:
        """Removes the imported tools, which ends their connections and programs, and sends any waiting traces."""
        for key in list(self.registry._imported):
            await self.aremove_tool(key)
        await self._concurrent.perform("close", {})

    async def _import(
        self, driver: Driver, source: Import, name: str, namespace: str | None, *, replacing: bool
    ) -> str:
        key = f"{namespace}.{name}" if namespace else name
        self.registry._check_free(key, replacing=replacing)
        skipped = await driver.perform("import", source.operation(key, self._cooldown))
        self.registry._adopt(key, namespace)
        self._imports[key] = source
        for operation in skipped:
            warnings.warn(f"`{key}.{operation['endpoint']}` was skipped: {operation['reason']}", stacklevel=3)
        return key

    def _named(self, tool_key: str, endpoint: str) -> Route:
        try:
            return self.registry._route(tool_key, endpoint)
        except KeyError as error:
            raise PlanValidationError(error.args[0]) from None

    async def _call(
        self, driver: Driver, route: Route, arguments: Mapping[str, Any] | None, fields: Sequence[str], config: Config
    ) -> ToolResult:
        call = call_of(route, dict(arguments or {}), list(fields))
        plan = ExecutionPlan(query=route.id, registry_version=self.registry.version, calls=[call])
        return (await Execution(self._host, driver).run(plan, self._settings(config)))[0]

    async def _ask(self, driver: Driver, request: Request) -> Json:
        # A bare question falls back as it does on the command line.
        if isinstance(request, str):
            request = PlanRequest(query=request, fallback_scope="cross_provider")
        refuse_unsupported("`ask`", corroborate=request.retrieval_mode == "corroborate")
        answer: Json = await driver.perform("ask", question_of(request), Execution(self._host, driver))
        return answer

    async def _mark(self, tool_key: str, endpoint: str, seconds: float | None) -> None:
        self.registry._route(tool_key, endpoint)
        await self._blocking.perform("mark", {"tool": tool_key, "endpoint": endpoint, "seconds": seconds})


class ConfiguredSchemaRouter(Requests):
    """A router whose requests run with one configuration."""

    def __init__(self, router: SchemaRouter, config: Config) -> None:
        self.router = router
        self.config = router._settings(config).model_copy(deep=True)
        super().__init__(router._host, router._blocking, router._concurrent, self.config)


def _refuse(keywords: Mapping[str, object]) -> None:
    for name, value in keywords.items():
        if name not in _REPLACEMENTS:
            raise TypeError(f"the keyword argument `{name}` is not supported")
        if value is not None:
            raise TypeError(f"`{name}` is not supported; use {_REPLACEMENTS[name]}")
