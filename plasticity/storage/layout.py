"""Where everything lies in a study folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plasticity.core.errors import BadInput
from plasticity.util import locks

if TYPE_CHECKING:
    # The quick commands do not wait for these classes to be built.
    from plasticity.core.records import Account, Split

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Folder:
    root: Path

    @property
    def manifest_file(self) -> Path:
        return self.root / "study.json"

    @property
    def ledger(self) -> Path:
        return self.root / "money" / "ledger.jsonl"

    @property
    def database(self) -> Path:
        return self.root / "study.duckdb"

    @property
    def stop_file(self) -> Path:
        return self.root / "stopped.txt"

    @property
    def shift_file(self) -> Path:
        return self.root / ".running" / "shift.json"

    @property
    def flow_run_file(self) -> Path:
        """Names the last Prefect run that coordinated here."""
        return self.root / ".running" / "flow_run.json"

    def lock(self, name: str) -> Path:
        return self.root / ".running" / "locks" / name

    def lineage(self, run_id: str) -> Path:
        return self.root / "lineages" / run_id

    def inventory(self, run_id: str, checkpoint: int) -> Path:
        return self.lineage(run_id) / "inventories" / f"{checkpoint:03}"

    def closed(self, run_id: str, checkpoint: int) -> Path:
        """Written once a checkpoint's episodes are over, so that it may be scored."""
        return self.lineage(run_id) / "closed" / f"{checkpoint:03}.json"

    def candidate(self, run_id: str, checkpoint: int) -> Path:
        """A valid edit, before it is kept or not."""
        return self.lineage(run_id) / "candidates" / f"{checkpoint:03}"

    def draft(self, run_id: str, checkpoint: int) -> Path:
        """The last edit that was sent back for repair."""
        return self.lineage(run_id) / "drafts" / f"{checkpoint:03}"

    def pruned(self, run_id: str, checkpoint: int) -> Path:
        """What an audit proposes to keep."""
        return self.lineage(run_id) / "pruned" / f"{checkpoint:03}"

    def goal_met(self, run_id: str) -> Path:
        """Holds the reason, once the stopping rule has ended a lineage."""
        return self.lineage(run_id) / "goal.txt"

    def findings(self, table: str, run_id: str, name: str) -> Path:
        """Rows of a landed table, one on each line."""
        return self.lineage(run_id) / "findings" / table / f"{name}.jsonl"

    def completed(self, run_id: str) -> list[int]:
        return sorted(int(path.stem) for path in self.closed(run_id, 0).parent.glob("[0-9]*.json"))

    def journal(self, account: "Account") -> Path:
        return self.lineage(account.run_id) / "journals" / f"{account.episode}.jsonl"

    def work(self, account: "Account") -> Path:
        """What an unfinished episode or attempt has written so far."""
        return self.lineage(account.run_id) / "work" / account.episode

    def draw(self, split: "Split", number: int) -> Path:
        return self.root / "items" / f"{split}_{number:04}.json"

    def raw_manifest(self) -> dict[str, Any]:
        """The manifest without its environment's code, which reading commands don't need."""
        try:
            manifest: dict[str, Any] = json.loads(self.manifest_file.read_bytes())
            version = manifest["format_version"]
        except (FileNotFoundError, NotADirectoryError):
            raise BadInput(
                f"{self.root} is not a study folder. Give the folder that was passed to --out."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise BadInput(f"{self.manifest_file} is damaged, or is not Plasticity's.") from None
        if version != FORMAT_VERSION:
            raise BadInput(
                f"{self.root} has format {version}, and this version reads format "
                f"{FORMAT_VERSION}. Upgrade Plasticity."
            )
        return manifest

    def refuse_foreign_files(self) -> None:
        if self.manifest_file.exists() or not self.root.exists():
            return
        # Hidden files and a study file beside its results are harmless.
        if not self.root.is_dir() or any(
            not path.name.startswith(".") and path.suffix != ".toml" for path in self.root.iterdir()
        ):
            raise BadInput(f"{self.root} holds other files. Give --out a new or empty folder.")

    def is_coordinated(self) -> bool:
        return locks.is_held(self.root / ".coordinator.lock")

    @contextmanager
    def coordinated(self) -> Iterator[None]:
        """Refuse a second coordinator, which would pay for the same episodes again."""
        if not (held := locks.claim(self.root / ".coordinator.lock")):
            raise BadInput(
                f"Another run is already working in {self.root}. Wait for it or stop it. "
                "`plasticity status` shows its progress."
            )
        with held:
            yield
