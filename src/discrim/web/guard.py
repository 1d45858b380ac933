"""Keeps other sites out: they may neither read from this server nor make it work.

The server listens on this machine alone, but any site that is open in the user's browser can
still send it requests.
"""

from http import HTTPStatus

from flask import Flask, Response, abort, request

_LOCAL_HOSTS = ("127.0.0.1", "localhost")
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guard(app: Flask) -> None:
    """Make the application check where each request comes from, and restrict each response."""
    app.before_request(_refuse_other_sites)
    app.after_request(_add_security_headers)


def _refuse_other_sites() -> None:
    """Abort a request that is addressed to another name, or that another site has made."""
    # A name that merely resolves to this machine is how DNS rebinding reads local servers.
    # The port is free to differ, so that a tunnel works.
    host = request.headers.get("Host", "")
    if host.partition(":")[0] not in _LOCAL_HOSTS:
        abort(HTTPStatus.FORBIDDEN)

    origin = request.headers.get("Origin")
    if origin is not None and origin != f"http://{host}":
        abort(HTTPStatus.FORBIDDEN)

    # Another site may link to the page itself, and to nothing else. "none" means that the user,
    # and no site, made the request.
    initiator = request.headers.get("Sec-Fetch-Site", "none")
    if request.path != "/" and initiator not in ("none", "same-origin"):
        abort(HTTPStatus.FORBIDDEN)


def _add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    return response
