"""The claim sample's next version."""

from amends.engine.deployment.files import File
from tests.support.office import CLAIM

_TO_PAYMENT = (
    '<bpmn:sequenceFlow id="approved_to_pay_claim" sourceRef="approved" targetRef="pay_claim"/>'
)
_BY_WAY_OF_FINANCE = """
<bpmn:userTask id="release_payment" name="Release the payment" camunda:candidateGroups="leads"/>
<bpmn:sequenceFlow id="to_release" sourceRef="approved" targetRef="release_payment"/>
<bpmn:sequenceFlow id="released" sourceRef="release_payment" targetRef="pay_claim"/>"""
_DRAWN = """
<bpmndi:BPMNShape id="release_di" bpmnElement="release_payment">
  <dc:Bounds x="1060" y="650" width="100" height="80"/>
</bpmndi:BPMNShape>
<bpmndi:BPMNEdge id="to_release_di" bpmnElement="to_release">
  <di:waypoint x="985" y="505"/><di:waypoint x="985" y="690"/><di:waypoint x="1060" y="690"/>
</bpmndi:BPMNEdge>
<bpmndi:BPMNEdge id="released_di" bpmnElement="released">
  <di:waypoint x="1070" y="650"/><di:waypoint x="1070" y="520"/>
</bpmndi:BPMNEdge>"""


def with_one_more_approval(*replacements):
    text = CLAIM.read_text()
    for old, new in (
        (_TO_PAYMENT, _BY_WAY_OF_FINANCE),
        ("<bpmn:outgoing>approved_to_pay_claim<", "<bpmn:outgoing>to_release<"),
        ("<bpmn:incoming>approved_to_pay_claim<", "<bpmn:incoming>released<"),
        ("</bpmndi:BPMNPlane>", _DRAWN + "</bpmndi:BPMNPlane>"),
        *replacements,
    ):
        assert old in text
        text = text.replace(old, new)
    return File(CLAIM.name, text.encode())
