about: With output mappings only these reach the case, and a dotted one keeps the rest of its map.
source: Camunda 8's manual, Variables
deploy: [model.bpmn]
steps:
  - {start: p, variables: {order: {id: 7, paid: {by: card}}, secret: kept}}
  - {complete: pay, variables: {at: noon, secret: leaked}}
  - expect: {variables: {order: {id: 7, paid: {by: card, at: noon}, state: noon!}, when: noon, secret: kept}}
