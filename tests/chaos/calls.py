"""Handlers that pass each job on to the services."""

import json
import socket
from contextlib import closing
from dataclasses import fields

from amends.client import BusinessError, Job
from amends.client.values import encode


def calling(port):
    def call(job):
        request = {each.name: getattr(job, each.name) for each in fields(Job)}
        with socket.create_connection(("127.0.0.1", port)) as line:
            line.sendall(encode(request | {"variables": dict(job.variables)}) + b"\n")
            with closing(line.makefile("rb")) as reader:
                reply = reader.readline()
        if not reply:
            raise ConnectionError("The service has hung up.")
        answer = json.loads(reply)
        if "refusal" in answer:
            raise BusinessError(*answer["refusal"])
        return answer["variables"]

    return call
