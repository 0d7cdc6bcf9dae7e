"""Answers questions from AWS's published service models, which botocore ships. It makes no call.

It reads one question from stdin and writes the answer to stdout, both as JSON.
"""

import json
import sys
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

from botocore import auth, awsrequest, credentials, endpoint_provider, exceptions, parsers, serialize, session

SESSION = session.get_session()
LOADER = SESSION.get_component("data_loader")
SAMPLES = {"integer": 7, "long": 7, "double": 1.5, "float": 1.5, "boolean": True, "timestamp": 1.5, "blob": "YQ=="}


def endpoints(service, bucket=None):
    """The endpoint of every region, for each choice of FIPS and dual-stack."""
    partitions = LOADER.load_data("partitions")
    rules = endpoint_provider.EndpointProvider(LOADER.load_service_model(service, "endpoint-rule-set-1"), partitions)
    regions = [region for one in partitions["partitions"] for region in one["regions"] if "global" not in region]
    own = {"Bucket": bucket, "DisableS3ExpressSessionAuth": True} if bucket else {}
    model, rows = SESSION.get_service_model(service), []
    for region, fips, dual_stack in [(r, f, d) for r in regions for f in (False, True) for d in (False, True)]:
        try:
            found = rules.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=dual_stack, **own)
            signing = found.properties.get("authSchemes", [{}])[0]
            endpoint = [found.url, signing.get("signingName", model.signing_name), signing.get("signingRegion", region)]
        except exceptions.EndpointResolutionError:
            endpoint = None
        rows.append([region, fips, dual_stack, endpoint])
    return {"id": model.service_id, "rows": rows}


def sample(shape, name, values, path=()):
    """A value with every member that the model gives it. Text is its member's name, unless `values` says otherwise."""
    if name in values or shape.name in path:
        return values.get(name)
    if shape.type_name == "structure":
        members = {key: sample(inner, key, values, (*path, shape.name)) for key, inner in shape.members.items()}
        return {key: value for key, value in members.items() if value is not None}
    if shape.type_name == "list":
        return [sample(shape.member, name, values, path)]
    if shape.type_name == "map":
        return {"key": sample(shape.value, name, values, path)}
    return SAMPLES.get(shape.type_name, name)


def to_xml(shape, tag, value):
    if shape.type_name == "structure":
        members = [(shape.members[key], key, inner) for key, inner in value.items()]
        inside = "".join(to_xml(of, of.serialization.get("name", key), inner) for of, key, inner in members)
    elif shape.type_name == "list" and shape.serialization.get("flattened"):
        return "".join(to_xml(shape.member, tag, item) for item in value)
    elif shape.type_name == "list":
        inside = "".join(to_xml(shape.member, shape.member.serialization.get("name", "member"), it) for it in value)
    elif shape.type_name == "map":
        entries = [f"<key>{key}</key>{to_xml(shape.value, 'value', inner)}" for key, inner in value.items()]
        inside = "".join(f"<entry>{entry}</entry>" for entry in entries)
    else:
        inside = escape(str(value))
    return f"\n  <{tag}>{inside}</{tag}>"


def success(protocol, operation, values):
    shape, headers = operation.output_shape, {}
    output = sample(shape, "", values) if shape else {}
    for key in list(output):
        place = shape.members[key].serialization
        if place.get("location") == "header" and shape.members[key].type_name == "string":
            headers[place["name"]] = output[key]
        if place.get("location"):
            del output[key]
    if shape and "payload" in shape.serialization:
        body = "payload"
    elif protocol == "query":
        result = to_xml(shape, shape.serialization["resultWrapper"], output)
        body = f'<{operation.name}Response xmlns="urn:aws">{result}</{operation.name}Response>'
    elif protocol == "rest-xml":
        body = '<?xml version="1.0" encoding="UTF-8"?>' + to_xml(shape, shape.name, output) if output else ""
    else:
        body = json.dumps(output)
    return {"status": 200, "headers": headers, "body": body}


def refusal(protocol, shape):
    """One of an operation's errors on the wire, with the code and message that botocore reads from it."""
    code, headers = shape.error_code, {}
    said = next((key for key in shape.members if key.lower() == "message"), "message")
    error = f"<Error><Code>{code}</Code><Message>a &lt;b&gt;</Message></Error>"
    if protocol == "rest-json":
        headers, body = {"x-amzn-errortype": f"{code}:http://internal/"}, json.dumps({said: "a <b>", "Type": "User"})
    elif protocol == "json":
        body = json.dumps({"__type": f"com.amazonaws#{code}", said: "a <b>"})
    else:
        body = f"<ErrorResponse>{error}<RequestId>1</RequestId></ErrorResponse>" if protocol == "query" else error
    status = shape.metadata.get("error", {}).get("httpStatusCode", 400)
    read = parsers.create_parser(protocol).parse(
        {"status_code": status, "headers": headers, "body": body.encode()}, None
    )
    said = f"{read['Error']['Code']}: {read['Error']['Message']}"
    return {"status": status, "headers": headers, "body": body, "said": said}


def protocol_of(service):
    return next(it for it in service.metadata.get("protocols", [service.protocol]) if "cbor" not in it)


def replies(service, operation, values):
    model = SESSION.get_service_model(service)
    protocol, operation = protocol_of(model), model.operation_model(operation)
    errors = [refusal(protocol, shape) for shape in operation.error_shapes]
    return {"success": success(protocol, operation, values), "errors": errors}


def essence(protocol, method, target, headers, body):
    """What a service reads from a request, without the order of its fields."""
    url = urlsplit(target)
    readers = {"json": json.loads, "query": lambda text: dict(parse_qsl(text, keep_blank_values=True))}
    path = url.path.rstrip("/") if url.query else url.path
    return [method, path, dict(parse_qsl(url.query)), headers, readers.get(protocol, str)(body)]


def request(service, operation, params, sent):
    """The request that the model makes of `params` and the one that was `sent`, and the signature of each."""
    model = SESSION.get_service_model(service)
    protocol, operation = protocol_of(model), model.operation_model(operation)
    made = serialize.create_serializer(protocol).serialize_to_request(params, operation)
    made.update(context={}, auth_path=None)
    awsrequest.prepare_request_dict(made, "http://host")
    made = awsrequest.create_request_object(made).prepare()
    body = made.body.decode() if isinstance(made.body, bytes) else made.body or ""
    headers = {name.lower(): value.split(";")[0] for name, value in made.headers.items()}
    headers = {name: value for name, value in headers.items() if name != "content-length" or made.method == "PUT"}
    ours = {name: sent["headers"].get(name) for name in headers}

    expected, signature = signatures(model.signing_name, sent)
    return {
        "expected": [essence(protocol, made.method, made.url, headers, body), expected],
        "sent": [essence(protocol, sent["method"], sent["target"], ours, sent["body"]), signature],
    }


def signatures(service, sent):
    """The signature that a request should have, and the one that it has."""
    scope, names, signature = [part.split("=")[1] for part in sent["headers"]["authorization"].split(", ")]
    signed = {name: sent["headers"][name] for name in names.split(";")}
    again = awsrequest.AWSRequest(sent["method"], "http://host" + sent["target"], signed, sent["body"].encode())
    again.context["timestamp"] = signed["x-amz-date"]
    kind = auth.S3SigV4Auth if service == "s3" else auth.SigV4Auth
    signer = kind(credentials.Credentials("test", "test"), service, scope.split("/")[2])
    return [signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again), signature]


if __name__ == "__main__":
    question = json.load(sys.stdin)
    answer = {it.__name__: it for it in (endpoints, replies, request, signatures)}[question.pop("ask")]
    json.dump(answer(**question), sys.stdout)
