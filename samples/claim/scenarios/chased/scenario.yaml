about: Once the assessor is chased, the claim goes on waiting for the report.
deploy: [../../claim.bpmn]
steps:
  - {start: claim, key: "4711", variables: {policyNumber: P-1, payee: Harbour Bakery, estimate: 900}}
  - {complete: check_cover, variables: {covered: true}}
  - {complete: set_reserve, variables: {reserveReference: RES-1, reserve: 900}}
  - complete: order_report
  - advance: P10D
  - {complete: chase_assessor, as: clerk-1, groups: [clerks]}
  - advance: P30D
  - expect: {open: [wait_for_report], completed: {assessor_chased: 1}}
