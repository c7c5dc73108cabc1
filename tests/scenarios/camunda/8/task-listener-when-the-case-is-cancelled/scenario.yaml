about: A listener on canceling also runs when the whole case is cancelled.
source: Camunda 8's manual, User task listeners
deploy: [model.bpmn]
steps:
  - start: p
  - cancel: stop
  - expect: {open: ["a#canceling1"], sees: {"a#canceling1": {own: 1}}}
  - complete: "a#canceling1"
  - expect: {open: [], incidents: [], state: cancelled}
