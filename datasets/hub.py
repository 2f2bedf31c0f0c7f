"""Upload to the Hub and download from it, through huggingface_hub."""

import hashlib
import json
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import tenacity
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, get_token
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from plasticity.core.errors import BadInput, PlasticityError
from plasticity.datasets.export import MANIFEST, files_in, manifest

# The Hub advises fewer than 100 files in a commit, and gives it a minute. The client's own
# `upload_folder` cannot replace these batches: without Xet storage it makes a single commit.
COMMIT_FILES, COMMIT_BYTES = 90, 50 * 1024**2
# The Hub allows about 100 commits an hour. After the first few, these pauses keep within that.
QUICK_COMMITS, COMMIT_PAUSE_S = 30, 55
# A card that the Hub's own "new dataset" form wrote is no longer than this.
STUB_CARD_BYTES = 300
ATTEMPTS_WITHOUT_PROGRESS = 8
BACKOFF = tenacity.wait_random_exponential(max=60)


@dataclass(frozen=True)
class Upload:
    files_sent: int
    is_public: bool
    # Whether text was taken back, and if so whether the earlier versions were erased too.
    withdrew_text: bool
    erased_history: bool

    def described(self, repo: str) -> str:
        visibility = "public, so anyone can read it" if self.is_public else "private"
        said = f"{repo} is up to date. Files sent: {self.files_sent}. The dataset is {visibility}."
        if self.erased_history:
            return f"{said} Its history held text that is no longer published, so it was erased."
        if self.withdrew_text:
            return (
                f"{said} Its history still holds text that is no longer published. That was not"
                " erased, because it is also the history of files that Plasticity did not write."
                " To erase it, call HfApi().super_squash_history in huggingface_hub."
            )
        return said


def check_repo(repo: str) -> None:
    try:
        validate_repo_id(repo)
    except HFValidationError:
        repo = ""
    if "/" not in repo:
        raise BadInput("A dataset on the Hub is named OWNER/NAME.")


def check_token() -> None:
    if not get_token():
        raise BadInput(
            "Publishing needs a Hugging Face token with write access. Run: export"
            " HF_TOKEN=YOUR_TOKEN"
        )


def is_passing(error: BaseException) -> bool:
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    # The client wraps some network errors, and lets its HTTP library's own through.
    if type(error).__module__.startswith(("httpx", "httpcore")):
        return True
    return bool(error.__cause__ and is_passing(error.__cause__))


def wait_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    headers = error.response.headers if isinstance(error, HfHubHTTPError) else {}
    asked = re.fullmatch(r"(\d+)", headers.get("retry-after", "")) or re.search(
        r"t=(\d+)", headers.get("ratelimit", "")
    )
    return min(float(asked[1]), 3600) if asked else BACKOFF(state)


def retrying() -> tenacity.Retrying:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_passing),
        stop=tenacity.stop_after_attempt(ATTEMPTS_WITHOUT_PROGRESS),
        wait=wait_s,
        reraise=True,
    )


def explaining_errors(error: Exception, repo: str) -> Exception:
    if isinstance(error, HfHubHTTPError) and (status := error.response.status_code) in (
        400,
        401,
        403,
        404,
    ):
        reason = f": {error.server_message:.500}" if error.server_message else ""
        hint = "" if status == 400 else " Check its name and HF_TOKEN."
        return BadInput(f"The Hub refused {repo} (HTTP {status}{reason}).{hint}")
    if isinstance(error, HfHubHTTPError) or is_passing(error):
        return PlasticityError(
            f"The request to the Hub failed: {error}\nRun the same command again to continue."
        )
    return error


def upload(root: Path, repo: str, public: bool, redacts: bool = False) -> Upload:
    """Make the repository hold these files."""
    api = HfApi()
    try:
        is_public = create(api, repo, public)
        remote, wanted = retrying()(listing, api, repo), files_in(root)
        ours, is_unerased = (
            retrying()(written_earlier, api, repo) if MANIFEST in remote else (set(), False)
        )
        for path in sorted(wanted & remote.keys() - ours):
            if path != "README.md" or remote[path].size > STUB_CARD_BYTES:
                raise BadInput(
                    f"{repo} has a {path} that Plasticity did not write. Name a new repository."
                )
        changed = [p for p in sorted(wanted - {MANIFEST}) if not is_same(root / p, remote.get(p))]
        stale = sorted(ours & remote.keys() - wanted)
        # Tables grow as a study goes on. A transcript changes only if its text is taken back.
        replaced = [p for p in changed if p in ours & remote.keys()]
        withdraws = bool(is_unerased or stale or any(redacts or is_a_trace(p) for p in replaced))
        erases = withdraws and remote.keys() <= ours | wanted | {".gitattributes"}

        def commit(added: dict[str, Path | bytes]) -> None:
            # An operation cannot be used twice, so each attempt makes its own.
            adds = [CommitOperationAdd(path, content) for path, content in added.items()]
            api.create_commit(repo, adds, commit_message="Publish results", repo_type="dataset")

        def remove(paths: list[str]) -> None:
            # An attempt that seemed to fail may have landed.
            if removals := [CommitOperationDelete(p) for p in listing(api, repo).keys() & paths]:
                api.create_commit(
                    repo, removals, commit_message="Remove old results", repo_type="dataset"
                )

        # New paths are claimed first, so that an interrupted upload leaves none unaccounted for.
        if wanted - ours or erases:
            retrying()(commit, {MANIFEST: manifest(ours | wanted, erases).encode()})
        # The card goes last: it must not name files that are not there yet.
        ordered = sorted(changed, key=lambda path: path == "README.md")
        for number, batch in enumerate(batches(root, ordered)):
            time.sleep(COMMIT_PAUSE_S if number >= QUICK_COMMITS else 0)
            retrying()(commit, {path: root / path for path in batch})
        for start in range(0, len(stale), COMMIT_FILES):
            retrying()(remove, stale[start : start + COMMIT_FILES])
        if erases:
            retrying()(api.super_squash_history, repo, repo_type="dataset")
        if ours - wanted or erases or is_unerased:
            retrying()(commit, {MANIFEST: root / MANIFEST})
    except Exception as error:
        raise explaining_errors(error, repo) from None
    return Upload(len(changed), is_public, withdraws, erases)


def create(api: HfApi, repo: str, public: bool) -> bool:
    """Make sure that the dataset exists, and return True if it is public."""
    retrying()(api.create_repo, repo, repo_type="dataset", private=not public, exist_ok=True)
    # The Hub ignores `private` for a dataset that exists.
    is_public = not retrying()(api.dataset_info, repo).private
    if is_public and not public:
        raise BadInput(
            f"{repo} exists and is public, so nothing was uploaded. To let anyone read these"
            " results, pass --public. Otherwise make the dataset private, or name a new one."
        )
    return is_public


def is_a_trace(path: str) -> bool:
    return path.endswith(".jsonl")


def listing(api: HfApi, repo: str) -> dict[str, RepoFile]:
    try:
        entries = api.list_repo_tree(repo, recursive=True, repo_type="dataset")
        return {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}
    except EntryNotFoundError:
        return {}


def written_earlier(api: HfApi, repo: str) -> tuple[set[str], bool]:
    """Return our files, and whether an interrupted upload has left a history to erase."""
    with tempfile.TemporaryDirectory() as cache:
        path = api.hf_hub_download(repo, MANIFEST, repo_type="dataset", cache_dir=cache)
        try:
            held = json.loads(Path(path).read_bytes())
            return set(held["files"]), "erasing_history" in held
        except (ValueError, LookupError, TypeError):
            return set(), False


def is_same(path: Path, remote: RepoFile | None) -> bool:
    if remote is None or remote.size != path.stat().st_size:
        return False
    content = path.read_bytes()
    if remote.lfs:
        return remote.lfs.sha256 == hashlib.sha256(content).hexdigest()
    return remote.blob_id == hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def batches(root: Path, paths: list[str]) -> list[list[str]]:
    made: list[list[str]] = []
    size = 0
    for path in paths:
        if not made or len(made[-1]) >= COMMIT_FILES or size > COMMIT_BYTES:
            made.append([])
            size = 0
        made[-1].append(path)
        size += (root / path).stat().st_size
    return made


def download(repo: str, wanted: re.Pattern[str], target: Path) -> None:
    """Download only the tables. The traces repeat them, in thousands of files."""
    api = HfApi()
    try:
        for path in filter(wanted.fullmatch, retrying()(listing, api, repo)):
            retrying()(api.hf_hub_download, repo, path, repo_type="dataset", local_dir=target)
    except Exception as error:
        raise explaining_errors(error, repo) from None
