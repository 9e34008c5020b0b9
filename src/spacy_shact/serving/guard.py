"""What a request must meet before the service reads it."""

import base64
import secrets
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .address import is_loopback


@dataclass
class Guard:
    """ASGI middleware."""

    app: ASGIApp
    token: str | None
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(Headers(scope=scope))):
            headers = {"Connection": "close", **(refusal.headers or {})}
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, headers)
            await response(scope, receive, send)
            return
        n_bytes = 0

        async def counted() -> Message:
            """For a body that comes in chunks, with no length given."""
            nonlocal n_bytes
            message = await receive()
            if (n_bytes := n_bytes + len(message.get("body", b""))) > self.max_bytes:
                raise self._too_large()
            return message

        await self.app(scope, counted, send)

    def _refusal(self, headers: Headers) -> HTTPException | None:
        if self.token is not None:
            if not secrets.compare_digest(_token_in(headers), self.token.encode()):
                cure = "Send it as `Authorization: Bearer TOKEN`, or as the password of Basic Auth."
                challenge = {"WWW-Authenticate": 'Basic realm="spacy-shact"'}
                return HTTPException(401, f"The token is missing or wrong. {cure}", challenge)
        # A web page can make a browser call loopback, also under a name that its author controls.
        elif "origin" in headers or not is_loopback(_host_in(headers)):
            return HTTPException(
                403,
                "Without a token, this service answers no web page, and no other name than "
                "localhost. To call it through a proxy or from a container, set SHACT_TOKEN.",
            )
        length = headers.get("content-length", "")
        return self._too_large() if length.isdecimal() and int(length) > self.max_bytes else None

    def _too_large(self) -> HTTPException:
        cure = "Send less text at once, or start the service with a higher --max-bytes."
        message = f"The request has over {self.max_bytes:,} bytes. {cure}"
        return HTTPException(413, message, {"Connection": "close"})


def _token_in(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":  # which is all that Label Studio can send
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _host_in(headers: Headers) -> str:
    """Without its port."""
    host = headers.get("host", "")
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
