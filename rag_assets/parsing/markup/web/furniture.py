"""Tells a web page's menus, banners and footers from its content."""

import re
from typing import Any, Literal

_MENU_ROLES = ("navigation", "menu", "menubar", "search")
_MENU_NAME = re.compile(r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|breadcrumbs?|sidebar|footer|header)(?:$|[\s_-])")
_BANNER_NAME = re.compile(r"cookie|consent")
_NOTICE = re.compile(
    r"\b(?:uses?|accept|allow|consent to|verwende[nt]|utilis\w+)\b[^.]{0,40}\bcookies\b", re.IGNORECASE
)
_FOOTER_NAME = re.compile(r"(?:^|\s)(?:site-|page-)?footer(?:$|\s)")
_LONGEST_BANNER = 600
_FEWEST_LINKS = 3
_LINK_SHARE = 0.8


def furniture_kind(node: Any) -> Literal["menu", "footer"] | None:
    role, name = node.get("role"), f"{node.get('id', '')} {node.get('class', '')}".lower()
    if node.tag == "nav" or role in _MENU_ROLES:
        return "menu"
    if node.tag not in ("div", "ul", "section", "aside", "header", "footer", "table"):
        return None
    is_footer = node.tag == "footer" or role == "contentinfo" or _FOOTER_NAME.search(name)
    is_banner, is_margin = _BANNER_NAME.search(name), node.tag in ("header", "aside") or _MENU_NAME.search(name)
    in_footer = node.tag == "ul" and next(node.iterancestors("footer"), None) is not None
    if not (is_footer or is_banner or is_margin or in_footer) or node.xpath(".//main | .//h1 | .//article"):
        return None
    length, links = _letters(node), node.findall(".//a")
    is_content = bool(node.xpath("ancestor::main | ancestor::article"))
    if len(links) >= _FEWEST_LINKS and sum(map(_letters, links)) >= _LINK_SHARE * length and not is_footer:
        return "menu"
    if is_banner and length < _LONGEST_BANNER and not is_content and _NOTICE.search("".join(node.itertext())):
        return "menu"
    return "footer" if is_footer and not is_content else None


def _letters(node: Any) -> int:
    return sum(map(str.isalnum, "".join(node.itertext())))
