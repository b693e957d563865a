"""The evaluation's settings. `.env.example` describes each."""

from pydantic import Field, SecretStr

from rag_runtime.settings import EnvironmentSettings


class EvaluationSettings(EnvironmentSettings):
    questions: str | None = None
    evaluation_chars: int = Field(2560, ge=1)
    false_refusal_rate: float = Field(0.05, gt=0, lt=1)
    judge: str | None = None
    judge_base_url: SecretStr | None = None
    judge_api_key: SecretStr | None = None
    judge_concurrency: int = Field(2, ge=1, le=64)
    mlflow_tracking_uri: SecretStr | None = Field(None, validation_alias="MLFLOW_TRACKING_URI")
