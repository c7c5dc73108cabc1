"""The files that a new process, decision or form begins as."""

import json
import re
from typing import Literal

from amends.engine.deployment.files import File
from amends.engine.errors import Invalid, Phrase

Kind = Literal["process", "decision", "form"]

# The ids inside begin with _, so that none can be the key.
_PROCESS = """\
<?xml version="1.0" encoding="UTF-8"?>
<bpmn:definitions xmlns:bpmn="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:bpmndi="http://www.omg.org/spec/BPMN/20100524/DI"
    xmlns:dc="http://www.omg.org/spec/DD/20100524/DC"
    xmlns:modeler="http://camunda.org/schema/modeler/1.0"
    modeler:executionPlatform="Camunda Platform" modeler:executionPlatformVersion="7.24.0"
    id="_definitions" targetNamespace="urn:amends:{key}">
  <bpmn:process id="{key}" isExecutable="true"><bpmn:startEvent id="_start" /></bpmn:process>
  <bpmndi:BPMNDiagram id="_diagram">
    <bpmndi:BPMNPlane id="_plane" bpmnElement="{key}">
      <bpmndi:BPMNShape id="_shape" bpmnElement="_start">
        <dc:Bounds x="180" y="160" width="36" height="36" />
      </bpmndi:BPMNShape>
    </bpmndi:BPMNPlane>
  </bpmndi:BPMNDiagram>
</bpmn:definitions>
"""
_DECISION = """\
<?xml version="1.0" encoding="UTF-8"?>
<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/"
    xmlns:dmndi="https://www.omg.org/spec/DMN/20191111/DMNDI/"
    xmlns:dc="http://www.omg.org/spec/DMN/20180521/DC/"
    id="_definitions" name="{key}" namespace="urn:amends:{key}">
  <decision id="{key}" name="{key}">
    <decisionTable id="_table">
      <input id="_input" label="Amount">
        <inputExpression id="_value" typeRef="number"><text>amount</text></inputExpression>
      </input>
      <output id="_output" label="Result" name="result" typeRef="string" />
    </decisionTable>
  </decision>
  <dmndi:DMNDI>
    <dmndi:DMNDiagram id="_diagram">
      <dmndi:DMNShape id="_shape" dmnElementRef="{key}">
        <dc:Bounds x="160" y="100" width="180" height="80" />
      </dmndi:DMNShape>
    </dmndi:DMNDiagram>
  </dmndi:DMNDI>
</definitions>
"""


def checked_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,59}", key):
        raise Invalid(
            Phrase("An id begins with a letter, and has up to 60 of a to z, digits, - and _.")
        )
    return key


def blank(kind: Kind, key: str) -> File:
    key = checked_key(key)
    if kind == "form":
        schema = {"id": key, "type": "default", "components": []}
        return File(f"{key}.form", json.dumps(schema, indent=2).encode())
    suffix, text = ("bpmn", _PROCESS) if kind == "process" else ("dmn", _DECISION)
    return File(f"{key}.{suffix}", text.format(key=key).encode())
