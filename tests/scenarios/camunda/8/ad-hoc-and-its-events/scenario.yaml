about: An event subprocess hands back to the worker. One that interrupts ends the subprocess without it.
source: Camunda 8's manual, Ad-hoc sub-processes
deploy: [model.bpmn]
steps:
  - start: p
  - complete: "s#worker"
  - expect: {open: [], incidents: [], ended: false}
  - signal: More
  - complete: read
  - {complete: "s#worker", variables: {adHocSubProcess: {activateElements: [{elementId: look}]}}}
  - signal: Stop
  - expect: {open: [tidy]}
  - complete: tidy
  - expect: {open: [next]}
