about: A call that is bound to a tag takes the newest version with that tag.
source: Camunda 8's manual, Choosing the resource binding type
deploy: [model.bpmn]
steps:
  - start: p
  - expect: {incidents: [c]}
  - deploy: [old.bpmn]
  - deploy: [mended.bpmn]
  - deploy: [trial.bpmn]
  - {resolve: c, action: retry}
  - expect: {open: [mended]}
