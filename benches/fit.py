"""Fit the raw planner's weights: a softmax over routes, and logistic models of fields and of the verdict.

    fit.py SAMPLES_PROGRAM NODE_MODULES QUESTIONS_FOLDER... [--model NAME] [--write FILE]

Prints the share of questions routed rightly for each set, with weights fitted on the other sets.
The verdict is fitted on the ranking that the program was built with, so fit, rebuild and fit again.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

Vector = NDArray[np.float64]
ROUTE_PENALTY = 0.25
LOGISTIC_PENALTY = 0.4


@dataclass
class Example:
    """One question: a row for each route and each field of the right route, and the signals of the best route."""

    set_name: str
    answerable: bool
    routes: Vector
    right_routes: NDArray[np.bool_]
    fields: Vector
    right_fields: Vector
    signals: list[float] | None


def example(set_name: str, question: dict[str, Any], sample: dict[str, Any]) -> Example:
    wanted = {path for piece in question.get("fields", []) for path in piece}
    return Example(
        set_name,
        bool(question["gold"]),
        np.array([features for _, features in sample["routes"]]),
        np.array([name in question["gold"] for name, _ in sample["routes"]]),
        np.array([features for _, features in sample["fields"]]).reshape(-1, len(sample["field_features"])),
        np.array([float(path in wanted) for path, _ in sample["fields"]]),
        sample["signals"] if sample["routes"] else None,
    )


def fit_routes(examples: list[Example]) -> Vector:
    usable = [e for e in examples if e.right_routes.any()]

    def loss(weights: Vector) -> tuple[float, Vector]:
        total, gradient = ROUTE_PENALTY * float(weights @ weights) / 2, ROUTE_PENALTY * weights
        for e in usable:
            scores = e.routes @ weights
            everything, right = logsumexp(scores), logsumexp(scores[e.right_routes])
            total += everything - right
            gradient += (
                np.exp(scores - everything) - np.exp(np.where(e.right_routes, scores - right, -np.inf))
            ) @ e.routes
        return total, gradient

    return np.asarray(minimize(loss, np.zeros(usable[0].routes.shape[1]), jac=True, method="L-BFGS-B").x)


def fit_logistic(rows: Vector, right: Vector) -> Vector:
    def loss(weights: Vector) -> tuple[float, Vector]:
        scores = rows @ weights
        total = np.logaddexp(0, scores).sum() - scores @ right + LOGISTIC_PENALTY * weights @ weights / 2
        return float(total), (expit(scores) - right) @ rows + LOGISTIC_PENALTY * weights

    return np.asarray(minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x)


def named(names: list[str], weights: Vector) -> dict[str, float]:
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("node_modules", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="none")
    parser.add_argument("--write", type=Path, help="the weights file to update; its thresholds are kept")
    options = parser.parse_args()

    examples: list[Example] = []
    sample: dict[str, Any] = {}
    for folder in options.folders:
        for name, document in json.loads((folder / "sets.json").read_text()).items():
            questions = folder / f"{name}.jsonl"
            command = [options.program, options.node_modules / document, questions, options.model]
            samples = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            for question, line in zip(questions.read_text().splitlines(), samples.splitlines(), strict=True):
                sample = json.loads(line)
                examples.append(example(name, json.loads(question), sample))

    shares = {}
    for name in dict.fromkeys(e.set_name for e in examples):
        weights = fit_routes([e for e in examples if e.set_name != name])
        answerable = [e for e in examples if e.set_name == name and e.answerable and len(e.routes)]
        shares[name] = float(np.mean([e.right_routes[np.argmax(e.routes @ weights)] for e in answerable]))
    print(
        json.dumps({name: round(share, 2) for name, share in shares.items()}), f"mean {np.mean([*shares.values()]):.3f}"
    )

    if options.write:
        judged = [e for e in examples if e.signals]
        signals = np.array([e.signals for e in judged])
        fields = np.concatenate([e.fields for e in examples]), np.concatenate([e.right_fields for e in examples])
        fitted = {
            "route": named(sample["route_features"], fit_routes(examples)),
            "answerable": named(
                sample["signal_names"], fit_logistic(signals, np.array([e.answerable for e in judged]))
            ),
            "right": named(
                sample["signal_names"], fit_logistic(signals, np.array([e.right_routes[0] for e in judged]))
            ),
            "field": named(sample["field_features"], fit_logistic(*fields)),
            "thresholds": json.loads(options.write.read_text())["thresholds"],
        }
        options.write.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    main()
