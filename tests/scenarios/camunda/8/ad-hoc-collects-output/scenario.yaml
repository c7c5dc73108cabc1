about: The listed elements start, and the completion condition sees what they have given.
source: Camunda 8's manual, Ad-hoc sub-processes
deploy: [model.bpmn]
steps:
  - {start: p, variables: {todo: [a, b, b], offer: outer}}
  - expect: {open: [a, b, b]}
  - {complete: b, variables: {offer: 2}}
  - {complete: a, variables: {offer: 1}}
  - expect: {open: [next], variables: {offers: [2, 1], offer: outer}}
