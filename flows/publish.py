from prefect import flow

from plasticity.datasets import hub
from plasticity.datasets.privacy import Consent
from plasticity.flows import parameters
from plasticity.tasks.publishing import export_and_upload


@flow(name="publish", flow_run_name="publish {repo}", persist_result=False)
def publish_flow(
    folders: list[str],
    repo: str,
    public: bool = False,
    redact: bool = False,
    allow: list[str] | None = None,
    include_cases: bool = False,
) -> hub.Upload:
    """Publish studies to the Hugging Face Hub. The token comes from HF_TOKEN.

    Args:
        folders: The studies' folders.
        repo: The dataset, as OWNER/NAME.
        public: Make a new dataset public, or allow uploading to one that is public already.
        redact: Replace what looks private, instead of stopping.
        allow: Kinds of private-looking text to publish as they are: key, token or email.
        include_cases: Publish a study of your own cases, with their text.
    """
    parameters.refuse_others(
        folders=folders,
        repo=repo,
        public=public,
        redact=redact,
        allow=allow,
        include_cases=include_cases,
    )
    hub.check_repo(repo)
    hub.check_token()
    consent = Consent(redact, allow or [], include_cases)
    done: hub.Upload = export_and_upload(folders, repo, public, consent)
    return done
