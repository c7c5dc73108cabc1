about: To start an unknown step, to start and end at once, or to do nothing at all, is an incident.
source: Camunda 8's manual, Ad-hoc sub-processes
deploy: [model.bpmn]
steps:
  - start: p
  - complete: "s#worker"
  - expect: {incidents: ["s#worker"]}
  - {resolve: "s#worker", action: retry, variables: {adHocSubProcess: {activateElements: [{elementId: approve}]}}}
  - expect: {incidents: ["s#worker"]}
  - {resolve: "s#worker", action: retry, variables: {adHocSubProcess: {activateElements: [{elementId: look}], isCompletionConditionFulfilled: true}}}
  - expect: {incidents: ["s#worker"]}
  - {resolve: "s#worker", action: retry, variables: {adHocSubProcess: {isCompletionConditionFulfilled: true}}}
  - expect: {ended: true}
