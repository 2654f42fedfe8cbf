"""Keep credentials out of what is stored or shown.

No parameter is trusted by its name: any value in a URL may be a secret.
"""

import re

_USER_INFO = re.compile(
    r"(?:(?<=http://)|(?<=https://))[^/\s?#]*@"  # On the web, a lone user name may be a token.
    r"|(?<=://)[^/\s?#:]*:[^/\s?#]*@"
    # A password with / ? or # in it, told from a port and from the :: of an fsspec chain.
    r"|(?<=://)(?<!file://)[^/\s:@\[]+:(?!\d*[?#]|\d+/)[^\s@:]*@",
    re.IGNORECASE,
)
_VALUE = r"""[^\s#]*[^\s#:.,)'"]"""  # Up to the punctuation of the sentence around it.
_QUERIES = (
    re.compile(rf"(https?://[^?\n]*\?){_VALUE}", re.IGNORECASE),
    # Elsewhere a ? is also a wildcard, and a Flickr search keeps its filters.
    re.compile(rf"(\b(?!flickr:|file:)\w+://[^?\s]*\?)(?=[\w.-]+=){_VALUE}", re.IGNORECASE),
)
_PATH_PARAMETER = re.compile(r"(https?://[^?;\s]*;)[^/?#\s]*=[^/?#\s'\"]*", re.IGNORECASE)


def redact(text: str) -> str:
    """`text` without the user, the password, the query and the `;parameters` of any URL in it."""
    if "://" not in text or not ("@" in text or "?" in text or ";" in text):
        return text
    text = _USER_INFO.sub("", text)
    for pattern in (*_QUERIES, _PATH_PARAMETER):
        text = pattern.sub(r"\1REDACTED", text)
    return text


def explain(error: BaseException) -> str:
    """One line on `error` that is safe to store."""
    message = " ".join(str(error).split())
    return redact(message or type(error).__name__)


def hides_query(url: str) -> bool:
    """Whether `url`, as it is stored, lacks a part that its server may need."""
    return "REDACTED" in redact(url)
