"""The settings of the HTTP server. `.env.example` describes each."""

import re

from pydantic import Field, SecretStr, field_validator

from rag_runtime.settings import EnvironmentSettings


class ServerSettings(EnvironmentSettings):
    server_token: SecretStr | None = None
    server_anonymous: bool | None = None
    oidc_issuer: str | None = None
    oidc_audience: str | None = None
    oidc_name_claim: str = "sub"
    oidc_groups_claim: str = "groups"
    server_hosts: str = ""
    server_answers: int = Field(64, ge=1)

    @property
    def host_names(self) -> set[str]:
        return {name.strip().lower() for name in self.server_hosts.split(",")} - {""}

    @field_validator("server_token")
    @classmethod
    def _fits_in_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            raise ValueError("use ASCII letters, digits and punctuation, with no spaces")
        return token
