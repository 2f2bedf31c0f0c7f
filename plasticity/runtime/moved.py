"""Find a study's own files again after the project around its folder has been moved."""

from pathlib import Path
from typing import Any

from plasticity.config.settings import Study
from plasticity.storage.layout import Folder


def followed(study: Study, folder: Folder) -> Study:
    """Return the study with each path that is gone replaced by its match near the folder.

    The fingerprints in the manifest are checked later, so a wrong match is refused.
    """

    def found(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(found, value))
        if isinstance(value, dict):
            return {key: found(inner) for key, inner in value.items()}
        if not (isinstance(value, str) and value.startswith("/")) or Path(value).exists():
            return value
        parts = Path(value).parts
        nearby = (
            home.joinpath(*parts[n:]) for n in range(1, len(parts)) for home in folder.root.parents
        )
        return next((str(path) for path in nearby if path.exists()), value)

    table = study.environment.model_dump()
    paths = {key: found(table[key]) for key in study.environment.traits.paths}
    if all(table[key] == value for key, value in paths.items()):
        return study
    return study.model_copy(
        update={"environment": type(study.environment).model_validate(table | paths)}
    )
