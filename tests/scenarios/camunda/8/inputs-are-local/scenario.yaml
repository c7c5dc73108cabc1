about: An input is a local variable, and a result of the same name stays with it.
source: Camunda 8's manual, Variables
deploy: [model.bpmn]
steps:
  - {start: p, variables: {customer: {name: Ada}, sender: outer}}
  - expect: {sees: {pay: {sender: Ada, note: as written, gone: null}}}
  - {complete: pay, variables: {sender: changed, receipt: 7}}
  - expect: {variables: {sender: outer, receipt: 7}}
