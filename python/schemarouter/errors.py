"""The exceptions, and the one that stands for each of the engine's problems."""


class SchemaRouterError(Exception):
    """The root of this package's errors."""


class RegistrationError(SchemaRouterError):
    """A tool or a configuration cannot be taken in."""


class PlanningError(SchemaRouterError):
    """A request is only partly covered, is ambiguous, or holds a value that has no place."""


class ModelAnalysisError(PlanningError):
    """An embedding model or a decision backend failed."""


class TraceError(SchemaRouterError):
    """A trace store did not take an event. Its own exception is the `__cause__`."""


class SchemaSourceError(SchemaRouterError):
    """A source's description cannot be read."""


class NetworkPolicyError(SchemaSourceError):
    """An address is not one that a description may be read from."""


class SourceProbeDiagnosticError(SchemaSourceError):
    """No adapter could read an address."""


class UnsupportedSchemaSourceError(SourceProbeDiagnosticError):
    """An address is of no kind that this package reads."""


class PlanValidationError(SchemaRouterError):
    """A call cannot be made as planned."""


class SchemaValidationError(PlanValidationError):
    """Arguments or a reply do not fit the contract."""


class SchemaDriftError(PlanValidationError):
    """The contract is not the one that was planned against."""


class StaleExportedToolError(SchemaDriftError):
    """The contract has changed since the tool was exported."""


class PolicyViolationError(PlanValidationError):
    """Policy denies the call."""


class ApprovalDeniedError(PolicyViolationError):
    """The call needed an approval that it did not get."""


class ExecutionBudgetExceededError(PolicyViolationError):
    """A budget is spent."""


class ExecutionError(SchemaRouterError):
    """A call failed. A tool's own exception is the `__cause__`."""


class BindingDriftError(ExecutionError):
    """The invoker was bound to an earlier contract."""


class ExecutionHookError(ExecutionError):
    """A hook stopped the call before it was sent."""


class ExecutionInvariantError(ExecutionError):
    """The engine and this package disagree about a run, which is a fault in one of them."""


class TransientInvocationError(ExecutionError, RuntimeError):
    """A failure that may pass."""


class InvocationUnavailableError(TransientInvocationError):
    """The route is down. An invoker raises it to ask for a fallback and to start a cooldown."""


class NonRetryableInvocationError(ExecutionError, RuntimeError):
    """A failure that repeating will not mend."""


class IndeterminateInvocationError(NonRetryableInvocationError):
    """A write was sent, and whether it took effect is not known."""


class PostInvocationHookError(NonRetryableInvocationError):
    """The call took place, and then a hook withheld the result."""


_BY_KIND: dict[str, type[Exception]] = {
    "usage": ValueError,
    "config": RegistrationError,
    "source": SchemaSourceError,
    "model": ModelAnalysisError,
    "unknown_route": PlanValidationError,
    "arguments": SchemaValidationError,
    "policy": PolicyViolationError,
    "approval": ApprovalDeniedError,
    "budget": ExecutionBudgetExceededError,
    "drift": SchemaDriftError,
    "hook": ExecutionHookError,
    "unavailable": InvocationUnavailableError,
    "invalid_reply": SchemaValidationError,
    "unknown_outcome": IndeterminateInvocationError,
    "after_hook": PostInvocationHookError,
}


def error_for(kind: str, message: str) -> Exception:
    """The exception for one of the engine's problems."""
    return _BY_KIND.get(kind, ExecutionError)(message)
