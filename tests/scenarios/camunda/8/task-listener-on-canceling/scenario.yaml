about: The listeners of an interrupted task run one by one, with its variables, and the case ends after them.
source: Camunda 8's manual, User task listeners
deploy: [model.bpmn]
steps:
  - start: p
  - advance: P1D
  - expect: {open: ["a#canceling1"], sees: {"a#canceling1": {own: 1}}, ended: false}
  - complete: "a#canceling1"
  - complete: "a#canceling2"
  - expect: {ended: true}
