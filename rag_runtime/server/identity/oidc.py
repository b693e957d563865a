"""Checks an OpenID Connect provider's JWT, with PyJWT."""

import json
from functools import cached_property
from urllib.parse import urlsplit
from urllib.request import urlopen

import jwt

from rag_runtime.errors import RagError
from rag_runtime.server.hosts import is_loopback
from rag_runtime.server.identity.caller import Caller, SignInError
from rag_runtime.server.settings import ServerSettings

TIMEOUT_SECONDS = 5
CLOCK_SKEW_SECONDS = 30
# None with a shared secret, since the provider's public key would then do as one.
ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]


class Provider:
    def __init__(self, settings: ServerSettings) -> None:
        assert settings.oidc_issuer
        if not settings.oidc_audience:
            raise RagError("RAG_OIDC_ISSUER needs RAG_OIDC_AUDIENCE, or a token for any other app would do.")
        self._issuer = _secure(settings.oidc_issuer)
        self._settings = settings

    def caller(self, token: str) -> Caller:
        settings = self._settings
        try:
            jwt.get_unverified_header(token)  # so that what is no JWT costs no call to the provider
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                ALGORITHMS,
                {"require": ["exp", "iss", "aud", settings.oidc_name_claim]},
                audience=settings.oidc_audience,
                issuer=self._issuer,
                leeway=CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWKClientConnectionError as error:
            raise RagError(f"The keys of {self._issuer} cannot be fetched: {error}") from None
        except jwt.ExpiredSignatureError:
            raise SignInError("The token has expired. Sign in again.") from None
        except (jwt.PyJWTError, TypeError):  # the latter for a key of another kind than its algorithm's
            raise SignInError("The token is not a valid one for this server.") from None
        name, groups = str(claims[settings.oidc_name_claim]), claims.get(settings.oidc_groups_claim)
        if settings.oidc_name_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise SignInError("The provider has not verified this address.")
        # Keycloak writes a group as a path.
        names = [
            one.removeprefix("/") for one in (groups if isinstance(groups, list) else [groups]) if isinstance(one, str)
        ]
        return Caller(name, frozenset([name, *names]))

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        try:
            with urlopen(
                f"{self._issuer.rstrip('/')}/.well-known/openid-configuration", timeout=TIMEOUT_SECONDS
            ) as reply:
                return jwt.PyJWKClient(_secure(json.load(reply)["jwks_uri"]), timeout=TIMEOUT_SECONDS)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise RagError(
                f"The provider {self._issuer} does not describe itself ({error}). Check RAG_OIDC_ISSUER."
            ) from None


def _secure(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(parts.hostname or "")):
        raise RagError("The provider's address must start with https://, or its keys could be swapped on the way.")
    return url
