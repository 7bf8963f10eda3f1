"""What all models share."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Rejects unknown keywords, and validates assignment."""

    # Building a validator on first use keeps the import quick.
    model_config = ConfigDict(extra="forbid", validate_assignment=True, defer_build=True)


def fingerprint_of(model: Model) -> str:
    """A hash of everything in a model."""
    return hashlib.sha256(json.dumps(model.model_dump(mode="json"), sort_keys=True).encode()).hexdigest()
