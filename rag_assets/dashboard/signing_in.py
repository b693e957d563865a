"""Finds out who a visitor is: by a token that they paste in, or by one that a proxy sends for them."""

import streamlit as st

from rag_assets.dashboard.rendering.markup import aside, show
from rag_runtime.server.identity.caller import Caller, SignInError
from rag_runtime.server.identity.sign_in import SignIn, bearer_token
from rag_runtime.server.settings import ServerSettings
from rag_runtime.store.reader import Store


@st.cache_resource(show_spinner=False)
def _sign_in(store: str) -> SignIn:
    return SignIn(Store(store, for_queries=True), ServerSettings.load(), admits_anonymous=True)


def visitor(store: Store) -> Caller | SignInError:
    """Checks the token anew at every step, so that one which is revoked or expires ends the visit."""
    pasted = st.session_state.get("token", "")
    try:
        caller = _sign_in(str(store)).caller(pasted or bearer_token(st.context.headers.get("Authorization", "")))
    except SignInError as error:
        return error if pasted or "Authorization" in st.context.headers else SignInError()
    return SignInError("That is not a person's token.") if pasted and not caller.name else caller


def sign_in_form(problem: str = "") -> None:
    def take() -> None:
        st.session_state["token"] = st.session_state["pasted"].strip()

    if problem:
        show("notice", text=problem, kind="error")
    with st.form("sign in", clear_on_submit=True, border=False, width=420):
        st.text_input("Your token", type="password", key="pasted", help="`rag tokens create NAME` makes one.")
        st.form_submit_button("Sign in", on_click=take)


def account(store: Store, caller: Caller) -> None:
    """Says who is signed in, or offers to sign in where that is possible."""
    if caller.name:
        aside(f"Signed in as {caller.name}.")
        if st.session_state.get("token"):
            st.button("Sign out", on_click=st.session_state.clear)
    elif _sign_in(str(store)).is_possible:
        aside("You see what is open to everyone.")
        sign_in_form()
