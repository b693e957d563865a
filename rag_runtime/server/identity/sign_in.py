"""Turns a bearer token of any kind, or the lack of one, into a caller."""

from hashlib import sha256
from hmac import compare_digest

from rag_runtime.server.identity.caller import Caller, SignInError
from rag_runtime.server.identity.tokens import PREFIX, Tokens
from rag_runtime.server.settings import ServerSettings
from rag_runtime.store.reader import Store


class SignIn:
    def __init__(self, store: Store, settings: ServerSettings, *, admits_anonymous: bool) -> None:
        """`admits_anonymous` is the default, which RAG_SERVER_ANONYMOUS overrides."""
        self.admits_anonymous = admits_anonymous if settings.server_anonymous is None else settings.server_anonymous
        self._tokens = Tokens(store)
        self._shared = _digest(settings.server_token.get_secret_value()) if settings.server_token else None
        self._provider = None
        if settings.oidc_issuer:
            from rag_runtime.server.identity.oidc import Provider  # slow to load

            self._provider = Provider(settings)

    @property
    def is_possible(self) -> bool:
        return bool(self._shared or self._provider) or self._tokens.any()

    def caller(self, token: str) -> Caller:
        if self._shared and compare_digest(_digest(token), self._shared):
            return Caller()  # many share it, so it says nothing of who they are
        if token.startswith(PREFIX):
            return self._tokens.caller(token)
        if self._provider and token.count(".") == 2:
            return self._provider.caller(token)
        # Chat clients insist on a key, so one that is of no known kind counts as none.
        if not self.admits_anonymous:
            raise SignInError("Send a token as `Authorization: Bearer TOKEN`.")
        return Caller()


def bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _digest(token: str) -> bytes:
    """Digests are all of one length, so comparing them does not give away the token's."""
    return sha256(token.encode(errors="replace")).digest()
