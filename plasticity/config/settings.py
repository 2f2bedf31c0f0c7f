"""A study's settings, as typed records with their defaults filled in."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from plasticity.core.environment import Environment, Section, environment_class

Api = Literal["chat", "anthropic", "responses"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Role = Literal["actor", "reflector"]
Adviser = Literal["analyst", "planner", "critic"]

# The least that holds a system prompt, a task and one tool result.
PROMPT_TOKENS = 6000
SCRIPTED = "scripted"
# No condition can have this name.
JUDGE = "[judge]"
BASE_URLS: dict[Api, str] = {
    "chat": "https://openrouter.ai/api/v1",
    "anthropic": "https://api.anthropic.com/v1",
    "responses": "https://api.openai.com/v1",
}
LOOPBACK = {"localhost", "127.0.0.1", "::1"}
HARNESS_APIS: dict[str, Api] = {"claude-code": "anthropic", "codex": "responses"}
HARNESS_PATHS = ("program", "folder")
STUDY_PATHS = ("start_from", "sandbox_folders")
# A key goes by default only to the host that issued it.
KEY_VARIABLES = {
    "openrouter.ai": "OPENROUTER_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "api.openai.com": "OPENAI_API_KEY",
}


class Price(Section):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class ModelSettings(Section):
    name: str = Field(min_length=1)
    api: Api = "chat"
    base_url: str | None = None
    api_key_env: str | None = None
    max_output_tokens: int = Field(16_000, ge=1, le=1_000_000)
    context_tokens: int | None = Field(None, ge=1_000)
    timeout_s: float = Field(600, gt=0, le=86_400)
    retries: int = Field(5, ge=0, le=100)
    price: Price | None = None
    providers: list[str] = []
    stream: bool = True
    cache: bool = True

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("should start with http:// or https:// and name a host")
        if parts.username or parts.query or not re.fullmatch(r"[!-~]+", url):
            raise ValueError("should hold no space, login or query; name the key in api_key_env")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
            raise ValueError("should be the name of a variable, such as MY_API_KEY, not the key")
        return name

    @model_validator(mode="after")
    def _room_for_a_prompt(self) -> Self:
        if self.context_tokens and self.context_tokens < self.max_output_tokens + PROMPT_TOKENS:
            raise ValueError(f"context_tokens must exceed max_output_tokens by {PROMPT_TOKENS}")
        return self

    @property
    def simulated(self) -> bool:
        return self.name == SCRIPTED and self.base_url is None

    @property
    def url(self) -> str:
        return self.base_url or BASE_URLS[self.api]

    @property
    def host(self) -> str:
        return SCRIPTED if self.simulated else urlsplit(self.url).hostname or ""

    @property
    def key_variable(self) -> str | None:
        return KEY_VARIABLES.get(self.host) if self.api_key_env is None else self.api_key_env


class RoleSettings(Section):
    effort: Effort | None = None
    max_calls: int = Field(ge=1, le=1_000_000)
    tool_timeout_s: float = Field(gt=0, le=86_400)


class ActorSettings(RoleSettings):
    strict: bool = False


class ReflectionSettings(RoleSettings):
    feedback: Literal["full", "none"] = "full"
    indexes: bool = True
    max_attempts: int = Field(ge=1, le=20)
    approve: bool = False


class HarnessSettings(Section):
    """The program that runs the agent loop."""

    kind: Literal["builtin", "claude-code", "codex", "command"] = "builtin"
    roles: list[Role] | None = Field(None, min_length=1)
    program: str | None = None
    command: str | None = None
    folder: str | None = None
    timeout_s: float = Field(600, gt=0, le=86_400)

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        if (self.kind == "command") != bool(self.command):
            raise ValueError('kind = "command" and the key command go together')
        if self.folder and self.kind != "command":
            raise ValueError('folder needs kind = "command"')
        if self.program and self.kind not in HARNESS_APIS:
            raise ValueError('program needs kind = "claude-code" or "codex"')
        return self

    def runs(self, role: Role) -> bool:
        """Whether an outside program has this role. A team's own agent seldom reflects."""
        usual = ["actor"] if self.kind == "command" else ["actor", "reflector"]
        return self.kind != "builtin" and role in (self.roles or usual)


class SelectionSettings(Section):
    """Which valid edits are kept."""

    rule: Literal["valid", "published", "measured"] = "valid"
    roles: list[Adviser] | None = None
    edit_limits: list[Annotated[int, Field(ge=1)]] | None = None
    tasks: int = Field(2, ge=1, le=100)
    max_trials: int = Field(160, ge=12, le=400)

    @model_validator(mode="after")
    def _needs_a_rule(self) -> Self:
        if self.rule == "valid" and (self.roles or self.edit_limits):
            raise ValueError('roles and edit_limits need rule = "published" or "measured"')
        return self

    def has(self, role: Adviser) -> bool:
        return self.rule == "published" if self.roles is None else role in self.roles

    def edit_limit(self, checkpoint: int) -> int | None:
        """The last limit holds for all later rounds."""
        usual = [2, 2, 1] if self.rule == "published" else []
        limits = usual if self.edit_limits is None else self.edit_limits
        return limits[min(checkpoint, len(limits) - 1)] if limits else None


class Goal(Section):
    """What the money is for. Scores are out of 100."""

    target: float | None = Field(None, gt=0, le=100)
    least_points_per_dollar: float | None = Field(None, ge=0)
    staff_cost_usd: float | None = Field(None, ge=0)
    stop: bool = False

    @model_validator(mode="after")
    def _something_to_stop_at(self) -> Self:
        if self.stop and self.target is None and self.least_points_per_dollar is None:
            raise ValueError("stop needs target or least_points_per_dollar")
        return self


class Condition(Section):
    model: ModelSettings
    actor: ActorSettings
    reflection: ReflectionSettings
    harness: HarnessSettings = HarnessSettings()
    selection: SelectionSettings = SelectionSettings()

    @model_validator(mode="after")
    def _fits_the_api(self) -> Self:
        if (needed := HARNESS_APIS.get(self.harness.kind)) and self.model.simulated:
            raise ValueError(f"the scripted learner cannot drive {self.harness.kind}; name a model")
        if needed and needed != self.model.api:
            raise ValueError(f'{self.harness.kind} speaks only model.api = "{needed}"')
        if self.model.simulated and self.model.api != "chat":
            raise ValueError('the scripted learner speaks only api = "chat"')
        if self.model.providers and self.model.api != "chat":
            raise ValueError('model.providers pins a route, which needs api = "chat"')
        if self.model.api == "anthropic" and "minimal" in (
            self.actor.effort,
            self.reflection.effort,
        ):
            raise ValueError('api = "anthropic" has no effort "minimal"; its lowest is "low"')
        return self


class Study(Section):
    name: str = Field(min_length=1, max_length=60)
    checkpoints: int = Field(10, ge=0, le=500)
    lineages: int = Field(1, ge=1, le=100)
    seed: int = Field(1, ge=0, lt=2**63)
    budget_usd: float = Field(ge=0)
    concurrency: int = Field(8, ge=1, le=512)
    dask: str | None = None
    work_pool: str | None = Field(None, min_length=1)
    environment: SerializeAsAny[Environment]
    conditions: dict[str, Condition] = Field(max_length=50)
    start_from: str | list[str] | None = None
    sandbox_folders: list[str] = []
    goal: Goal = Goal()
    judge: ModelSettings | None = None

    @field_validator("environment", mode="before")
    @classmethod
    def _of_its_kind(cls, table: Any) -> Any:
        if isinstance(table, dict):
            return environment_class(table["kind"]).model_validate(table)
        return table

    @field_validator("dask")
    @classmethod
    def _scheduler(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"(tcp|tls)://[^\s/@]+:\d+", address):
            raise ValueError("should be the scheduler's address, as tcp://HOST:PORT")
        return address

    @model_validator(mode="after")
    def _a_goal_needs_bounds(self) -> Self:
        if self.environment.scale and self.goal != Goal():
            raise ValueError(
                f"[goal] needs scores from 0 to 100, and {self.environment.kind} has no upper bound"
            )
        return self

    def models(self) -> dict[str, ModelSettings]:
        """Each condition's model, and the judge if it is another."""
        named = {name: condition.model for name, condition in self.conditions.items()}
        return named | ({JUDGE: self.judge} if self.judge else {})

    @property
    def has_workers(self) -> bool:
        """Whether other processes share the work."""
        return bool(self.dask or self.work_pool)

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-") or "study"

    def runs(self) -> dict[str, str]:
        """Each lineage's `run_id`, with the name of its condition."""
        prefix = self.slug
        return {
            f"{prefix}_{condition}_{number}": condition
            for number in range(1, self.lineages + 1)
            for condition in self.conditions
        }

    def condition_of(self, run_id: str) -> Condition:
        return self.conditions[self.runs()[run_id]]
