about: A worker starts paths with variables of their own, is asked again as each ends, and ends the subprocess.
source: Camunda 8's manual, Ad-hoc sub-processes
deploy: [model.bpmn]
steps:
  - start: p
  - expect: {sees: {"s#worker": {results: [], adHocSubProcessElements: [{elementId: look, elementName: Look up, parameters: [{name: toolCall.id, description: The order, type: number}]}, {elementId: draft}]}}}
  - {complete: "s#worker", variables: {turn: 1, adHocSubProcess: {activateElements: [{elementId: look, variables: {toolCall: {id: 1}}}, {elementId: look, variables: {toolCall: {id: 2}}}, {elementId: draft}]}}}
  - expect: {open: [look, look, draft]}
  - {complete: draft, variables: {result: drafted}}
  - {complete: look, where: {id: 2}, variables: {result: two}}
  - {complete: look, where: {id: 1}, variables: {result: one}}
  - expect: {open: [approve, "s#worker"], sees: {"s#worker": {results: [two, one], turn: 1}}}
  - {complete: "s#worker", variables: {adHocSubProcess: {isCompletionConditionFulfilled: true}}}
  - expect: {open: [approve]}
  - complete: approve
  - expect: {open: [next], variables: {results: [two, one, drafted]}}
