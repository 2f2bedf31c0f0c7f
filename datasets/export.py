"""Write the dataset: exactly the files that `publish` uploads."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic_core import from_json

from plasticity.datasets import card, parquet, privacy, traces
from plasticity.errors import BadInput
from plasticity.report.records import file_name
from plasticity.store.database import reading_all
from plasticity.store.tables import CONFIGS, Database, Row, rows

# Lists our files, so that a later upload removes only those.
MANIFEST = "plasticity.json"
# The Hub advises fewer than 100,000 files in a repository.
MOST_TRACES = 98_000
REPLAYS = (
    "SELECT checkpoint, attempt, message_index, thinking FROM thinking_replay WHERE run_id = ?"
)


@contextmanager
def exported(folders: Sequence[Path], repo: str, consent: privacy.Consent) -> Iterator[Path]:
    """Yields a temporary folder with the dataset, once all of it has passed the privacy scan."""
    with tempfile.TemporaryDirectory(prefix="plasticity-dataset-") as temporary:
        root = Path(temporary)
        with reading_all(folders) as db:
            runs = rows(db, "SELECT * EXCLUDE (plasticity) FROM runs ORDER BY run_id")
            if any(run["own_cases"] for run in runs) and not consent.include_cases:
                raise BadInput(
                    "Nothing was published. Your own cases stand in this study's transcripts and "
                    "notes. To publish them, pass --include-cases. Sealed cases stay out until "
                    "`plasticity final` has opened them."
                )
            transcripts = sum(rows(db, f"SELECT count(*) n FROM {v}")[0]["n"] for v in traces.KINDS)
            if transcripts > MOST_TRACES:
                raise BadInput(
                    f"These studies hold {transcripts:,} transcripts, and one repository takes "
                    f"{MOST_TRACES:,}. Publish them to several."
                )
            keys = privacy.own_keys(run["settings"] for run in runs)
            writer = Writer(
                db, root, privacy.Scrubber(folders, keys, consent.allow, consent.redact)
            )
            counts = {view: writer.table(view, runs) for view in CONFIGS}
            writer.scrubber.refuse_hits()
            card.write(db, root, repo, counts, writer.traced, writer.scrubber)
            writer.scrubber.refuse_hits()
        (root / MANIFEST).write_text(manifest(files_in(root)))
        yield root


def files_in(root: Path) -> set[str]:
    return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


def manifest(paths: Collection[str]) -> str:
    return json.dumps({"files": sorted({*paths, MANIFEST})}, indent=0)


class Writer:
    """One lineage at a time, so that memory is flat and a finished lineage's files never change."""

    def __init__(self, db: Database, root: Path, scrubber: privacy.Scrubber) -> None:
        self.db, self.root, self.scrubber = db, root, scrubber
        self.traced: Counter[str] = Counter()

    def table(self, view: str, runs: list[Row]) -> int:
        folder = self.root / "data" / view
        parts = [None] if view in ("runs", "openings", "checkpoints") else runs
        count = sum(
            parquet.write(
                self.db,
                view,
                self._lines(view, run),
                folder / file_name(run["run_id"] if run else view),
            )
            for run in parts
        )
        if not count:
            folder.mkdir(parents=True, exist_ok=True)
            parquet.write_empty(self.db, view, folder / "empty.parquet")
        return count

    def _lines(self, view: str, run: Row | None) -> Iterator[str]:
        found = parquet.json_rows(
            self.db, view, run["run_id"] if run else None, self.scrubber.suspect
        )
        tracing = self._tracer(view, run) if run and view in traces.KINDS else None
        for position, (line, suspect) in enumerate(found):
            if suspect:
                row = json.loads(line)
                # The key can hold the secret too, as a file's name can.
                key = ", ".join(f"{name} {row[name]}" for name in parquet.KEYS[view])
                place = f"{view}, {privacy.Scrubber([], self.scrubber.keys).clean(key, '')}"
                line = json.dumps(self.scrubber.clean(row, place))
            if tracing:
                tracing(from_json(line), position)
            yield line

    def _tracer(self, view: str, run: Row) -> Callable[[Row, int], None]:
        price = json.loads(run["settings"] or "{}").get("tariff", {}).get("price", {})
        shown = self.scrubber.clean(
            {k: run[k] for k in ("model", "api", "provider", "simulated")}, "runs"
        )
        replays = rows(self.db, REPLAYS, run["run_id"]) if view == "reflections" else []
        folder = traces.folder_of(view, run["run_id"])

        def trace(row: Row, position: int) -> None:
            replayed = {
                replay["message_index"]: self.scrubber.clean(replay["thinking"], "thinking_replay")
                for replay in replays
                if (replay["checkpoint"], replay["attempt"]) == (row["checkpoint"], row["attempt"])
            }
            name, text = traces.session(view, row, position, shown | {"price": price}, replayed)
            overflow = self.traced[folder] // traces.FOLDER_FILES
            target = self.root / folder / (f"part-{overflow}" if overflow else "")
            target.mkdir(parents=True, exist_ok=True)
            (target / f"{name}.jsonl").write_bytes(text)
            self.traced[folder] += 1

        return trace
