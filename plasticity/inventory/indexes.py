"""The two tracking files of an inventory, and the rules that they must obey."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from plasticity import inventory

FAILURE_MODES = "tracking/failure_modes.json"
ARTIFACTS = "tracking/artifacts.json"


class FailureMode(BaseModel):
    id: str = Field(pattern=r"^FM-\d{4}$")
    description: str = Field(min_length=1)
    status: Literal["active", "mitigated", "merged"]
    trajectory_ids: list[str] = []
    merged_into: str | None = None


class Artifact(BaseModel):
    id: str = Field(pattern=r"^AR-\d{4}$")
    description: str = Field(min_length=1)
    kind: Literal["tool", "memory", "strategy", "instruction", "other"]
    status: Literal["active", "retired"]
    paths: list[str] = []
    entrypoints: list[str] = []
    self_check: str | None = None
    failure_mode_ids: list[str] = []


class FailureModes(BaseModel):
    schema_version: Literal["failure_modes.v1"]
    failure_modes: list[FailureMode]


class Artifacts(BaseModel):
    schema_version: Literal["artifacts.v1"]
    artifacts: list[Artifact]


@dataclass(frozen=True)
class Indexes:
    failure_modes: list[FailureMode]
    artifacts: list[Artifact]

    @property
    def active(self) -> list[Artifact]:
        return [artifact for artifact in self.artifacts if artifact.status == "active"]

    @property
    def ids(self) -> list[str]:
        return [mode.id for mode in self.failure_modes] + [each.id for each in self.artifacts]


class InvalidIndex(Exception):
    pass


Index = TypeVar("Index", FailureModes, Artifacts)


def write_empty(root: Path) -> None:
    (root / "tracking").mkdir()
    for path, index in (
        (FAILURE_MODES, FailureModes(schema_version="failure_modes.v1", failure_modes=[])),
        (ARTIFACTS, Artifacts(schema_version="artifacts.v1", artifacts=[])),
    ):
        (root / path).write_text(index.model_dump_json(indent=2) + "\n")


def load(root: Path) -> Indexes:
    return Indexes(
        parse(root, FAILURE_MODES, FailureModes).failure_modes,
        parse(root, ARTIFACTS, Artifacts).artifacts,
    )


def parse(root: Path, path: str, model: type[Index]) -> Index:
    if path not in inventory.plain_files(root):
        raise InvalidIndex(f"{path} is missing")
    try:
        return model.model_validate_json(inventory.read(root, path))
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5]]
        raise InvalidIndex(f"{path} is invalid: {'; '.join(problems)}") from None


def rule_errors(new: Indexes, parent: Indexes, paths: set[str], has_games: bool) -> Iterator[str]:
    for repeated, count in Counter(new.ids).items():
        if count > 1:
            yield f"the id {repeated} is used {count} times"
    for lost in sorted(set(parent.ids) - set(new.ids)):
        yield f"{lost} was deleted; keep its entry and change its status"
    modes = {mode.id for mode in new.failure_modes}
    for mode in new.failure_modes:
        if mode.status == "merged" and mode.merged_into not in modes - {mode.id}:
            yield f"{mode.id} is merged, so merged_into must name another failure mode"
        if mode.status != "merged" and mode.merged_into:
            yield f"{mode.id} has merged_into, so its status must be merged"
    for artifact in new.artifacts:
        for unknown in sorted(set(artifact.failure_mode_ids) - modes):
            yield f"{artifact.id} cites {unknown}, which is not a failure mode"
        # A reflector that sees no games has no failure to cite, and must still be able to save.
        if has_games and not artifact.failure_mode_ids:
            yield f"{artifact.id} must cite a failure mode"
    for artifact in new.active:
        yield from artifact_errors(artifact, paths)
    owned = {path for artifact in new.active for path in artifact.paths}
    for path in sorted(paths - owned - {FAILURE_MODES, ARTIFACTS}):
        yield f"{path} belongs to no active artifact; list it in one, or delete it"


def artifact_errors(artifact: Artifact, paths: set[str]) -> Iterator[str]:
    if not artifact.paths:
        yield f"{artifact.id} is active but lists no paths"
    for path in artifact.paths:
        if path not in paths:
            yield f"{artifact.id} lists {path!r}, which is not a file's path within the inventory"
    if artifact.entrypoints and artifact.kind != "tool":
        yield f"{artifact.id} has entrypoints, so its kind must be tool"
    for point in filter(None, [*artifact.entrypoints, artifact.self_check]):
        path, _, function = point.rpartition(":")
        if path not in artifact.paths or not path.endswith(".py") or not function.isidentifier():
            yield f"{artifact.id}: {point!r} must be path.py:function, with a path that it lists"
