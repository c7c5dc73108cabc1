about: The case waits for each Java listener, from the start of the element to its end.
source: Camunda 7's engine, TaskEntity and its execution listeners
deploy: [model.bpmn]
steps:
  - start: p
  - complete: "a#before1"
  - expect: {open: ["a#create1"]}
  - complete: "a#create1"
  - complete: "a#assignment1"
  - complete: a
  - complete: "a#complete1"
  - complete: "a#after2"
  - expect: {ended: true, completed: {"a#delete1": 0}}
