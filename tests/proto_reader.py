"""Reads protobuf without a schema."""


def fields_of(data):
    """A message's fields as (number, value). A varint is an int, and anything else bytes."""
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        tag = varint()
        if tag & 7 == 0:
            yield tag >> 3, varint()
        else:
            size = varint() if tag & 7 == 2 else 8 if tag & 7 == 1 else 4
            at += size
            yield tag >> 3, data[at - size:at]
