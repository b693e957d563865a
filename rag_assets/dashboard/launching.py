"""Runs Streamlit in this process, with everything that would reach beyond the machine switched off."""

from pathlib import Path

from streamlit import net_util
from streamlit.web import bootstrap

from rag_runtime.server.hosts import is_loopback
from rag_runtime.server.settings import ServerSettings

APP = Path(__file__).with_name("app.py")

# Given as flags, which beat any .streamlit/config.toml.
_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "logger.hideWelcomeMessage": True,
    "runner.magicEnabled": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.showEmailPrompt": False,
    "theme.baseFontSize": 15,
    # With both themes set, the page follows the visitor's system.
    "theme.light.primaryColor": "#0f766e",
    "theme.light.secondaryBackgroundColor": "#f3f5f7",
    "theme.light.textColor": "#1c2733",
    "theme.dark.primaryColor": "#1a9e90",
    "theme.dark.backgroundColor": "#12171d",
    "theme.dark.secondaryBackgroundColor": "#1d252e",
    "theme.dark.textColor": "#e6ebf0",
}


def launch(host: str, port: int) -> None:
    options = _OPTIONS | {"server.address": host, "server.port": port}
    names = ServerSettings.load().host_names
    if names or is_loopback(host):  # against DNS rebinding
        options["server.allowedHosts"] = ["localhost", "127.0.0.1", "::1", host, *names]
    # Streamlit looks up this machine's public address whenever a foreign page connects, and has no option for it.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    bootstrap.load_config_options(options)
    bootstrap.run(str(APP), False, [], options)
