"""Teaches schemathesis lines of JSON, and to check each reply against its own call."""

import atexit
import json
import threading
import zlib
from collections import Counter
from functools import cache
from typing import Any

import cluster
import jsonschema_rs
import schemathesis
from schemathesis import Case, CheckContext, HookContext, Response

JSON_LINES = "application/x-ndjson"
DOCUMENT = json.loads(cluster.fetch("/v1/openapi.json"))
SCHEMAS = DOCUMENT["components"]["schemas"]
CALLS: dict[str, str] = SCHEMAS["Call"]["discriminator"]["mapping"]

made: Counter[str] = Counter()
succeeded: Counter[str] = Counter()
answered = threading.Event()


@schemathesis.serializer(JSON_LINES)
def write_lines(_: schemathesis.SerializationContext, body: Any) -> bytes:
    if isinstance(body, bytes):
        return body
    calls = body if isinstance(body, list) else [body]
    return "".join(f"{json.dumps(call)}\n" for call in calls).encode()


@schemathesis.deserializer(JSON_LINES)
def read_lines(_: schemathesis.DeserializationContext, response: Response) -> Any:
    return lines(response)


def lines(response: Response) -> list[Any]:
    return [json.loads(line) for line in response.content.splitlines()]


@schemathesis.hook
def before_load_schema(_: HookContext, document: dict[str, Any]) -> None:
    """Keeps generated calls small. A list at its real limit would take hours to make."""

    def shorten(schema: Any) -> None:
        if isinstance(schema, list):
            for item in schema:
                shorten(item)
        elif isinstance(schema, dict):
            if "$ref" in schema:
                shorten(
                    document["components"]["schemas"][schema["$ref"].split("/")[-1]]
                )
            if schema.get("type") == "array":
                schema["maxItems"] = 2
            if isinstance(schema.get("additionalProperties"), dict):
                schema["maxProperties"] = 1
            shorten([inner for key, inner in schema.items() if key != "x-reply"])

    body = document["paths"]["/v1/calls"]["post"]["requestBody"]["content"][JSON_LINES]
    shorten(body)
    body["schema"] |= {"minItems": 1, "maxItems": 4}


@schemathesis.hook
def before_call(_: HookContext, case: Case[Any], kwargs: dict[str, Any]) -> None:
    salt = repr((case.body, case.query, case.headers))
    # Nearly every generated run would be another's, and get 412.
    if "Offerwheel-Run" in case.headers and zlib.crc32(salt.encode()) % 8:
        case.headers["Offerwheel-Run"] = json.loads(cluster.fetch("/health"))["run"]
    if case.path in ("/v1/calls", "/v1/events", "/v1/state/{what}"):
        cluster.reset()
        case.body = cluster.with_known_names(case.body, salt)
        case.query = cluster.with_known_names(case.query, salt)
    if case.path == "/v1/events":
        answered.clear()
        threading.Thread(target=end_stream, daemon=True).start()


@schemathesis.hook
def after_call(_: HookContext, case: Case[Any], response: Response) -> None:
    answered.set()


def end_stream() -> None:
    """Schemathesis reads a response to its end, which for a stream is its framework's."""
    while not answered.wait(0.05):
        if "\nofferwheel_streams 1\n" in cluster.fetch("/metrics"):
            cluster.send(
                {"call": "remove_agent", "agent": "a1"},
                {"call": "remove_agent", "agent": "a2"},
                {"call": "allocate"},
            )
            answered.wait(0.05)
            names = [it["framework"] for it in cluster.listed("frameworks")]
            cluster.send(*({"call": "remove_framework", "framework": n} for n in names))
            return


@cache
def validator(reference: str) -> jsonschema_rs.Draft202012Validator:
    schema = {"$ref": reference, "components": {"schemas": SCHEMAS}}
    return jsonschema_rs.Draft202012Validator(schema)


@schemathesis.check
def each_line_answers_its_call(
    _: CheckContext, response: Response, case: Case[Any]
) -> None:
    if case.path != "/v1/calls" or response.status_code != 200:
        return
    if not isinstance(case.body, list):
        return
    calls: list[Any] = case.body
    replies = lines(response)
    assert len(replies) == len(calls), "there is not one line for each call"
    for number, (call, reply) in enumerate(zip(calls, replies), start=1):
        fits = validator("#/components/schemas/Call").is_valid(call)
        if fits:
            made[call["call"]] += 1
        if "error" in reply:
            validator("#/components/schemas/Failure").validate(reply)
            assert reply["error"]["line"] == number, f"{reply} is not for line {number}"
            is_unknown = "unknown field" in reply["error"]["message"]
            assert not (fits and is_unknown), f"{call} is documented, but got {reply}"
        else:
            assert fits, f"{call} is not as documented, but got {reply}"
            validator(f"{CALLS[call['call']]}/x-reply").validate(reply)
            succeeded[call["call"]] += 1


@atexit.register
def report() -> None:
    never = ", ".join(sorted(CALLS.keys() - succeeded.keys())) or "none"
    print(
        f"{succeeded.total()} of {made.total()} calls that fit the document succeeded."
    )
    print(f"Calls that never did: {never}.")
