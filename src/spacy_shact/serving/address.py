"""Where the service listens."""

import ipaddress
import socket

from ..errors import ShactError

_SHORTEST_TOKEN = 12


def is_loopback(host: str) -> bool:
    """No name is looked up."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check_token(host: str, token: str | None) -> None:
    cure = (
        "Set SHACT_TOKEN to a secret, such as that of "
        '`python -c "import secrets; print(secrets.token_urlsafe())"`.'
    )
    if token is None and not is_loopback(host):
        raise ShactError(f"On --host {host!r} other machines can call, so it needs a token. {cure}")
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise ShactError(f"The token has fewer than {_SHORTEST_TOKEN} characters. {cure}")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ShactError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Pass another --port or "
            "--host."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
