"""What an upload does when the Hub refuses it or asks it to wait."""

import pytest
from huggingface_hub import HfApi

from plasticity.core.errors import BadInput
from plasticity.datasets import hub
from plasticity.datasets.export import MANIFEST, manifest
from tests.support.hub import REPO, Hub


@pytest.fixture
def server(tmp_path, monkeypatch):
    names = {f"{n}.txt" for n in range(5)}
    for name in names:
        (tmp_path / name).write_text(name)
    (tmp_path / MANIFEST).write_text(manifest(names | {MANIFEST}))
    with Hub() as fake:
        fake.pauses = []
        monkeypatch.setattr(hub, "HfApi", lambda: HfApi(fake.url, token="made-up-token"))
        monkeypatch.setattr(hub.time, "sleep", fake.pauses.append)
        yield fake


def test_the_hubs_own_reason_is_shown(server, tmp_path):
    server.mishaps = ["deny"]
    with pytest.raises(BadInput, match="403: Private storage limit reached"):
        hub.upload(tmp_path, REPO, public=False)


def test_retry_after_is_obeyed_and_many_commits_are_spread_out(server, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "COMMIT_FILES", 1)
    monkeypatch.setattr(hub, "QUICK_COMMITS", 3)
    server.mishaps = ["limit"]
    assert hub.upload(tmp_path, REPO, public=False).files_sent == 5
    assert list(filter(None, server.pauses)) == [2, 55, 55]


def test_an_existing_public_dataset_needs_consent(server, tmp_path):
    server.created = {"private": False}
    with pytest.raises(BadInput, match="exists and is public"):
        hub.upload(tmp_path, REPO, public=False)
    assert not server.files
    assert "is public" in hub.upload(tmp_path, REPO, public=True).described(REPO)


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_redacted_text_leaves_the_history(server, tmp_path, is_interrupted):
    assert "is private" in hub.upload(tmp_path, REPO, public=False).described(REPO)
    (tmp_path / "0.txt").write_text("A table that has grown.")
    assert not hub.upload(tmp_path, REPO, public=False).erased_history
    (tmp_path / "1.txt").write_text("[redacted]")
    if is_interrupted:
        server.mishaps = [None, "deny"]
        with pytest.raises(BadInput):
            hub.upload(tmp_path, REPO, public=False, redacts=True)
    assert hub.upload(tmp_path, REPO, public=False, redacts=not is_interrupted).erased_history
    assert b"1.txt" not in server.history and b"[redacted]" in server.history
    assert not hub.upload(tmp_path, REPO, public=False, redacts=True).erased_history
