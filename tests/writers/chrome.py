"""Events of Chrome's JSON format."""

import json


def event(phase, name, ts, **more):
    return {"ph": phase, "name": name, "ts": ts, "pid": 1, "tid": 2, **more}


def whole(name, ts, dur, **more):
    return event("X", name, ts, dur=dur, **more)


def trace(*events, **members):
    return json.dumps({"traceEvents": events, **members})
