about: An answer that was worked out before another path ended does not count, and the worker is asked again.
source: Camunda 8's manual, Ad-hoc sub-processes
deploy: [model.bpmn]
steps:
  - start: p
  - {complete: "s#worker", variables: {turn: 1, adHocSubProcess: {activateElements: [{elementId: look}, {elementId: look}, {elementId: draft}]}}}
  - complete: look
  - take: "s#worker"
  - complete: look
  - {complete: "s#worker", variables: {turn: 2, adHocSubProcess: {activateElements: [{elementId: look}]}}}
  - expect: {open: [draft, "s#worker"], incidents: [], variables: {turn: 1}}
  - {complete: "s#worker", variables: {adHocSubProcess: {isCompletionConditionFulfilled: true, isCancelRemainingInstances: true}}}
  - expect: {open: [next], variables: {results: [null, null]}}
