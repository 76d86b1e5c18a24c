"""A model behind an OpenAI-compatible endpoint. Frames go to the address that the user named, and to no other."""

import base64
import os
from functools import partial
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from baton_assets.zero_shot.answers import Answer, Message, Model, NoAnswer
from baton_assets.zero_shot.request import KEY_VARIABLE
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.extras import needs_extra

with needs_extra("media"):
    import openai

RETRIES = 6
"""After a rate limit, a server's error or a lost connection. The client waits as long as the server asks."""
TIMEOUT_S = 120
AT_ONCE = 4
_FILTERED = ("content_filter", "content_policy_violation")
_HOPELESS = (401, 403, 404)
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


def _may_use_proxy(address: str) -> bool:
    """A proxy only passes HTTPS on, but it would read the frames in plain HTTP."""
    parts = urlsplit(address)
    return parts.scheme == "https" and parts.hostname not in ("127.0.0.1", "::1", "localhost")


def endpoint_model(name: str, address: str) -> Model:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{KEY_VARIABLE} holds a character that no key has")

    def own_headers_only(request: Any) -> None:
        """The client would hand the keys and ids in OPENAI_… variables to whatever address is named."""
        for header in set(request.headers) - _HEADERS:
            del request.headers[header]
        request.headers["Authorization"] = f"Bearer {key or 'none'}"

    http = openai.DefaultHttpxClient(
        follow_redirects=False, trust_env=_may_use_proxy(address), event_hooks={"request": [own_headers_only]}
    )
    client = openai.OpenAI(base_url=address, api_key="none", max_retries=RETRIES, timeout=TIMEOUT_S, http_client=http)
    return Model(name, f"{address.rstrip('/')} {name}", partial(_ask, client, name, key, Event()), AT_ONCE)


def _ask(client: openai.OpenAI, name: str, key: str, refuses_zero: Event, message: Message) -> Answer:
    def without_key(text: str) -> str:
        return text.replace(key, "[key]") if len(key) >= 8 else text

    default_temperature = refuses_zero.is_set()
    try:
        choice = client.chat.completions.create(
            model=name,
            messages=[{"role": "user", "content": list(map(_content, message))}],
            temperature=openai.omit if default_temperature else 0,
        ).choices[0]
        # Gemini adds the filter's name, as in "content_filter: SAFETY", and then often sends no message.
        cut_off = (choice.finish_reason or "").lower().startswith(("content_filter", "length"))
        said = choice.message
        text = "" if cut_off and said is None else without_key(said.refusal or said.content or "")
        return Answer(text=text, whole=not (cut_off or said.refusal), default_temperature=default_temperature)
    except openai.APIStatusError as error:
        if str(error.code).startswith(_FILTERED):
            return Answer(text="", whole=False)
        if error.status_code in (400, 422) and "temperature" in error.message.lower() and not default_temperature:
            refuses_zero.set()
            return _ask(client, name, key, refuses_zero, message)
        cause = f"the endpoint answered {error.status_code}: {without_key(error.message)[:200]!r}"
        if error.status_code in _HOPELESS or error.status_code < 400:
            raise BatonError(f"{cause}; check --endpoint, --model and {KEY_VARIABLE}") from None
        raise NoAnswer(cause) from None
    except openai.APIConnectionError:
        raise NoAnswer("the endpoint can't be reached, or took too long") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        # The client builds its reply from whatever came back, unchecked.
        raise NoAnswer("the endpoint's reply is no chat completion") from None


def _content(part: str | bytes) -> "openai.types.chat.ChatCompletionContentPartParam":
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64," + base64.b64encode(part).decode()}}
