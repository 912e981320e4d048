"""Reads a Chrome trace, and checks what viewers need of one."""

import json
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Span:
    name: str
    category: str
    start: int  # in nanoseconds
    end: int
    arguments: dict
    inside: list = field(default_factory=list)


def read_lanes(path):
    """Each lane's outermost spans in order, by the lane's name and number. Spans have to nest."""
    events = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["ph"] == "M" and "tid" in e}
    spans = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            start = round(1e3 * event["ts"])
            end = start + round(1e3 * event["dur"])
            assert 0 <= start <= end
            span = Span(event["name"], event["cat"], start, end, event.get("args", {}))
            spans[names[event["tid"]], event["tid"]].append(span)
    return {lane: nest(found) for lane, found in spans.items()}


def nest(spans):
    outermost, enclosing = [], []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        while enclosing and enclosing[-1].end <= span.start:
            enclosing.pop()
        assert not enclosing or span.end <= enclosing[-1].end, (span, enclosing[-1])
        (enclosing[-1].inside if enclosing else outermost).append(span)
        enclosing.append(span)
    return outermost


def stream_lanes(path):
    return {name: spans for (name, _), spans in read_lanes(path).items() if " stream " in name}
