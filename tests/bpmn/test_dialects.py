"""Models as other engines and modelers write them."""

import pytest

from amends.engine.bpmn import read_model
from amends.engine.bpmn.dialects import CAMUNDA, DIALECTS
from amends.engine.deployment.files import File
from amends.engine.findings import ModelRefused
from tests.support import diagrams as d

SPIFF = """<bpmn:definitions xmlns:bpmn="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:spiffworkflow="http://spiffworkflow.org/bpmn/schema/1.0/core">
  <bpmn:process id="p" isExecutable="true">
    <bpmn:startEvent id="s"/>
    <bpmn:sequenceFlow id="f1" sourceRef="s" targetRef="price"/>
    <bpmn:scriptTask id="price">
      <bpmn:multiInstanceLoopCharacteristics>
        <bpmn:loopDataInputRef>counts</bpmn:loopDataInputRef>
        <bpmn:loopDataOutputRef>prices</bpmn:loopDataOutputRef>
        <bpmn:inputDataItem id="count" name="count"/>
        <bpmn:outputDataItem id="each" name="each"/>
      </bpmn:multiInstanceLoopCharacteristics>
      <bpmn:script>each = count * 10</bpmn:script>
    </bpmn:scriptTask>
    <bpmn:sequenceFlow id="f2" sourceRef="price" targetRef="c">
      <bpmn:conditionExpression>len(prices) == 2 and prices[0] &lt; 50</bpmn:conditionExpression>
    </bpmn:sequenceFlow>
    <bpmn:callActivity id="c" calledElement="q"/>
    <bpmn:boundaryEvent id="b" attachedToRef="c">
      <bpmn:timerEventDefinition><bpmn:timeDuration>"PT1H"</bpmn:timeDuration></bpmn:timerEventDefinition>
    </bpmn:boundaryEvent>
  </bpmn:process>
  <bpmn:process id="q" isExecutable="true">
    <bpmn:userTask id="check">
      <bpmn:extensionElements>
        <spiffworkflow:instructionsForEndUser>Look twice.</spiffworkflow:instructionsForEndUser>
        <spiffworkflow:preScript>total = sum(prices)</spiffworkflow:preScript>
        <spiffworkflow:postScript>total -= discount</spiffworkflow:postScript>
      </bpmn:extensionElements>
    </bpmn:userTask>
  </bpmn:process>
</bpmn:definitions>"""

FLOWABLE = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:flowable="http://flowable.org/bpmn" xmlns:modeler="http://flowable.org/modeler">
  <signal id="stop" name="stop" flowable:scope="global"/>
  <process id="p" isExecutable="true">
    <laneSet><lane id="l" name="Desk"><flowNodeRef>ask</flowNodeRef></lane></laneSet>
    <startEvent id="s" flowable:initiator="starter" flowable:formFieldValidation="true"/>
    <sequenceFlow sourceRef="s" targetRef="count"/>
    <serviceTask id="count" flowable:expression="${people.size()}" flowable:resultVariableName="n"
        flowable:async="true" flowable:storeResultVariableAsTransient="false"/>
    <sequenceFlow sourceRef="count" targetRef="ask"/>
    <userTask id="ask" flowable:assignee="${person}">
      <extensionElements>
        <flowable:formProperty id="answer" type="string"/>
        <modeler:initiator-can-complete>false</modeler:initiator-can-complete>
      </extensionElements>
      <multiInstanceLoopCharacteristics isSequential="true" flowable:collection="people"
          flowable:elementVariable="person" flowable:elementIndexVariable="index"/>
    </userTask>
    <sequenceFlow sourceRef="ask" targetRef="send"/>
    <serviceTask id="send" flowable:type="external-worker" flowable:topic="mail"/>
  </process>
</definitions>"""


def test_a_model_of_the_spiffworkflow_modeler(started):
    kit = started(File("spiff.bpmn", SPIFF.encode()), counts=[1, 2])
    kit.complete("check", {"discount": 5})
    assert (kit.ended, kit.variables["total"]) == (True, 25)


def test_a_model_of_flowable(started):
    kit = started(File("flowable.bpmn", FLOWABLE.encode()), people=["ann", "bo"])
    kit.complete("ask", by="ann")
    kit.complete("ask", by="bo", where={"index": 1, "n": 2})
    assert kit.take("send").topic == "mail"


FLOWABLE_CALL = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:flowable="http://flowable.org/bpmn">
  <process id="p" isExecutable="true">
    <userTask id="ask"><extensionElements>
      <flowable:task-candidates-type>all</flowable:task-candidates-type>
    </extensionElements></userTask>
    <sequenceFlow sourceRef="ask" targetRef="call"/>
    <callActivity id="call" calledElement="q" flowable:sameDeployment="true"/>
    <boundaryEvent id="failed" attachedToRef="call">
      <errorEventDefinition flowable:errorVariableLocalScope="true"
          flowable:errorVariableTransient="true"/>
    </boundaryEvent>
  </process>
  <process id="q" isExecutable="true"><userTask id="old"/></process>
</definitions>"""


def test_flowables_modeler_calls_the_version_deployed_with_the_caller(started):
    kit = started(File("flowable.bpmn", FLOWABLE_CALL.encode()))
    kit.deploy(d.model(d.line(d.user("new")), key="q"))
    kit.complete("ask")
    assert kit.open() == ["old"]


def test_a_refused_extension_is_named_as_the_file_writes_it(deployed):
    content = FLOWABLE_CALL.replace("errorVariableTransient", "errorVariableName")
    with pytest.raises(ModelRefused, match="flowable:errorVariableName is not supported"):
        deployed(File("flowable.bpmn", content.encode()))


def test_a_lane_names_its_steps():
    (process,) = read_model("flowable.bpmn", FLOWABLE.encode()).processes
    assert (process.elements["ask"].lane, process.elements["send"].lane) == ("Desk", None)


@pytest.mark.parametrize("namespace", [uri for uri in DIALECTS if DIALECTS[uri] == CAMUNDA])
def test_every_namespace_assigns_and_maps(started, namespace):
    task = d.user("a", assignee="${who}", inputs={"who": "ann"})
    kit = started(d.file(d.process("p", d.line(task)), namespace=namespace))
    assert (kit.steps()[0].assignee, kit.sees("a")["who"]) == ("ann", "ann")


@pytest.mark.parametrize("kind", ["serviceTask", "sendTask", "businessRuleTask"])
@pytest.mark.parametrize(
    ("options", "topic"),
    [
        ({"type": "external", "topic": "pay-${n}"}, "pay-1"),
        ({"delegateExpression": "${payer}"}, "payer"),
        ({"class": "org.example.Pay"}, "org.example.Pay"),
        ({}, "a"),
    ],
)
def test_the_topic_of_a_job(started, kind, options, topic):
    assert started(d.model(d.line(d.element(kind, "a", **options))), n=1).take("a").topic == topic
