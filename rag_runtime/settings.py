"""The settings that apply when a question is asked. `.env.example` describes each."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from rag_runtime.errors import RagError
from rag_runtime.strategies import known_retriever

RetrieverName = Annotated[str, AfterValidator(known_retriever)]


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RAG_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        extra="ignore",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, values: dict[str, Any]) -> dict[str, Any]:
        # A blank reranker is a choice: none.
        return {name: value for name, value in values.items() if value != "" or name == "reranker"}

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Arguments that are not None beat the environment, which beats `.env`."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            raise invalid_setting(error) from None
        except UnicodeDecodeError:
            raise RagError("The file .env is not UTF-8. Save it again as UTF-8.") from None


class Settings(EnvironmentSettings):
    store: str = "data/store"
    device: Literal["cpu", "cuda"] = "cpu"

    # None leaves the choice to the release.
    chunker: str | None = None
    retriever: RetrieverName | None = None
    rerank_threshold: float | None = None
    cosine_threshold: float | None = Field(None, ge=-1, le=1)
    answer_threshold: float | None = Field(None, ge=0, le=1)

    passages: int = Field(5, ge=1)
    candidates: int = Field(20, ge=1)
    rrf_k: int = Field(60, ge=0)
    fusion_weight: float = Field(0.5, ge=0, le=1)
    sparse_side: Literal["bm25", "splade"] = "bm25"
    context_chars: int = Field(12_000, ge=1)

    prompt: str = "strict"
    llm: str | None = None
    llm_base_url: SecretStr | None = None  # a URL may carry a password
    llm_api_key: SecretStr | None = None
    llm_temperature: float = Field(0, ge=0, le=2)
    llm_max_tokens: int = Field(1024, ge=1)
    llm_timeout: float = Field(60, gt=0)


def invalid_setting(error: ValidationError) -> RagError:
    problems = (
        f"RAG_{str(problem['loc'][0]).upper()}: {problem['msg']}" if problem["loc"] else problem["msg"]
        for problem in error.errors()
    )
    return RagError(f"Invalid setting. {'; '.join(problems).replace('Value error, ', '')}.")
