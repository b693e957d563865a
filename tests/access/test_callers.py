"""Tokens and JWTs, at the HTTP server and in the dashboard."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from streamlit.testing.v1 import AppTest

from rag_assets.dashboard.launching import APP
from rag_runtime import RagError
from rag_runtime.server.identity.tokens import Tokens
from tests.dashboard.test_dashboard_states import shown
from tests.evaluation.sets import measured, write_questions
from tests.indexing.test_releases import stored_anywhere
from tests.project import BREAD, OWLS
from tests.serving.live import client_for, problem

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


@pytest.fixture
def team(project):
    project.write(owls=OWLS, bread=BREAD)
    project.put(".ragaccess", "owls.txt *\nbread.txt bakers\n")
    project.index()
    return project


@pytest.fixture
def issuer(monkeypatch):
    class Provider(BaseHTTPRequestHandler):
        def do_GET(self):
            key = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "1", "use": "sig"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"keys": [key]} if self.path == "/keys" else {"jwks_uri": f"{url}/keys"}).encode()
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("RAG_OIDC_ISSUER", url)
        monkeypatch.setenv("RAG_OIDC_AUDIENCE", "rag")
        yield url
        server.shutdown()


def count(client, token=None):
    reply = client.get("/v1/documents", headers={"Authorization": f"Bearer {token}"} if token else {})
    return reply.json()["total"] if reply.status_code == 200 else problem(reply)[0]


def test_tokens_are_made_listed_and_revoked_and_only_their_hashes_are_kept(team, monkeypatch):
    local = client_for(team.path)
    with pytest.raises(RagError, match="rag tokens create"):
        client_for(team.path, "0.0.0.0")
    dana = team.rag("tokens", "create", "dana", "--group", "bakers").stdout.strip()
    eve, ops, old = (
        Tokens(team.store).create(name, [], reads_all=name == "ops", days=days)[0]
        for name, days in (("eve", 1), ("ops", None), ("old", 0))
    )
    assert [count(local, token) for token in (dana, eve, ops, old, None, "any-key", "rag_guess")] == [
        2,
        1,
        2,
        401,
        1,
        1,
        401,
    ]
    assert [count(client_for(team.path, "0.0.0.0"), token) for token in (dana, None, "any-key")] == [2, 401, 401]
    assert problem(local.get("/v1/text", params={"document": "bread.txt"})) == (404, "unknown_document")
    assert ("dana", ["bakers"]) in [(one["name"], one["groups"]) for one in team.json("tokens", "list")]
    assert not stored_anywhere(team, dana[4:])

    team.prune()
    team.rag("tokens", "revoke", "dana")
    assert [count(local, token) for token in (dana, ops)] == [401, 2]
    monkeypatch.setenv("RAG_SERVER_TOKEN", "shared")
    assert [count(client_for(team.path), token) for token in ("shared", None)] == [1, 401]
    monkeypatch.setenv("RAG_SERVER_ANONYMOUS", "true")
    assert count(client_for(team.path, "0.0.0.0")) == 1


def test_a_jwt_is_checked_for_its_signature_issuer_audience_and_expiry(team, issuer, monkeypatch):
    def token(key=KEY, algorithm="RS256", **changes):
        claims = {"iss": issuer, "aud": "rag", "sub": "u1", "exp": time.time() + 600, "groups": ["/bakers"]} | changes
        return jwt.encode({name: value for name, value in claims.items() if value}, key, algorithm, {"kid": "1"})

    client = client_for(team.path, "0.0.0.0")
    assert [count(client, one) for one in (token(), token(groups=None), token(groups="bakers"))] == [2, 1, 2]
    bad = [
        token(OTHER_KEY), token(None, "none"), token("x" * 40, "HS256"), token(iss="https://other.invalid"), token(aud="other"),
        token(exp=time.time() - 100), token(exp=None), token(sub=None), "a.b.c", None,
    ]  # fmt: skip
    assert {count(client, one) for one in bad} == {401}
    monkeypatch.delenv("RAG_OIDC_AUDIENCE")
    with pytest.raises(RagError, match="RAG_OIDC_AUDIENCE"):
        client_for(team.path)


def test_the_dashboard_signs_people_in_and_keeps_reports_for_those_who_read_all(team, monkeypatch):
    write_questions(team, [{"question": "Why does bread rise?", "evidence": {"quote": "at 230 degrees"}}])
    measured(team)
    dana, _ = Tokens(team.store).create("dana", ["bakers"], reads_all=False, days=None)
    monkeypatch.setenv("RAG_STORE", str(team.path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    app = AppTest.from_file(str(APP), default_timeout=90).run()

    def everything():
        app.session_state["tab"] = "Ask"
        app.run().chat_input[0].set_value("Why does it rise?").run()
        options = [box.options for box in app.multiselect]
        return str([options, *(shown(app, tab) for tab in ("Ask", "Documents", "Evaluation"))]).lower()

    assert "bread" not in everything()
    app.text_input(key="pasted").set_value(dana)
    next(button for button in app.button if button.label == "Sign in").click().run()
    assert all(sign in everything() for sign in ("signed in as dana", "bread.txt", "right answers"))
    Tokens(team.store).revoke("dana")
    assert "revoked" in shown(app) and "bread" not in shown(app).lower()
