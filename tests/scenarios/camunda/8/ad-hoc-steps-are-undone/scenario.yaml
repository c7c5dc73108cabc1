about: What a worker has started is undone like any other step.
source: Amends's guarantees
deploy: [model.bpmn]
steps:
  - start: p
  - {complete: "s#worker", variables: {adHocSubProcess: {activateElements: [{elementId: pay, variables: {sum: 5}}]}}}
  - complete: pay
  - {complete: "s#worker", variables: {adHocSubProcess: {isCompletionConditionFulfilled: true}}}
  - cancel: undo
  - expect: {open: [refund], sees: {refund: {sum: 5}}}
  - complete: refund
  - expect: {state: compensated}
