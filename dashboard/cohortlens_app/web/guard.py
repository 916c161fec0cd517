"""Keep strangers and other web pages out, and keep the page from reaching other hosts."""

import ipaddress
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from flask import Flask, Response, request

from cohortlens_app.web import access

# Plotly and Dash write inline styles; nothing may be fetched from, or sent to, anywhere else.
_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; font-src 'self' data:; style-src 'self' 'unsafe-inline';"
    " script-src 'self' {scripts}; frame-ancestors 'none'; base-uri 'self'; form-action 'self'"
)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _stranger() -> Response | None:
    """The answer to someone who may not use the server."""
    settings = access.current()
    if settings.password:
        if settings.admits(request.authorization.password if request.authorization else None):
            return None
        challenge = {"WWW-Authenticate": 'Basic realm="CohortLens", charset="UTF-8"'}
        return Response("Give your name and this server's password.", 401, challenge, mimetype="text/plain")
    # A page of another site can point its own name at 127.0.0.1; its requests then carry that name.
    named = urlsplit(f"//{request.host}").hostname or ""
    if is_loopback(named) and is_loopback(request.remote_addr or ""):
        return None
    return Response(
        "Without a password, CohortLens answers only at 127.0.0.1 or localhost.", 403, mimetype="text/plain"
    )


def _other_site() -> Response | None:
    """The answer to a request that another site's page made."""
    origin = request.headers.get("Origin")
    foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    # A link from a mail or a wiki may open a page, since the site it came from cannot read that page.
    followed_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    if (origin is not None and urlsplit(origin).netloc != request.host) or (foreign and not followed_link):
        return Response("CohortLens does not answer requests from other sites.", 403, mimetype="text/plain")
    return None


def protect(server: Flask, script_hashes: Callable[[], Sequence[str]]) -> None:
    """Guard every route. `script_hashes` gives the inline scripts that the page may run."""

    server.before_request_funcs.setdefault(None, [])[:0] = [_other_site, _stranger]

    @server.after_request
    def restrict(response: Response) -> Response:
        if response.mimetype == "text/html":
            response.headers["Content-Security-Policy"] = _POLICY.format(scripts=" ".join(script_hashes()))
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response
