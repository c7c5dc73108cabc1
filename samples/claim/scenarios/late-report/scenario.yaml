about: After ten days a clerk chases the assessor. The report withdraws that task.
deploy: [../../claim.bpmn]
steps:
  - {start: claim, key: "4711", variables: {policyNumber: P-1, payee: Harbour Bakery, estimate: 900}}
  - {complete: check_cover, variables: {covered: true}}
  - {complete: set_reserve, variables: {reserveReference: RES-1, reserve: 900}}
  - complete: order_report
  - advance: P9DT23H
  - expect: {open: [wait_for_report]}
  - advance: PT1H
  - expect: {open: [wait_for_report, chase_assessor]}
  - {message: report, key: "4711", variables: {assessedDamage: 1050.10}}
  - expect: {open: [compute_amount]}
  - {complete: compute_amount, variables: {amount: 800.10, needsSecondApproval: false}}
  - {complete: approve_claim, as: clerk-1, groups: [clerks], variables: {decision: approve}}
  - expect: {sees: {pay_claim: {amount: 800.10}}}
  - complete: pay_claim
  - expect: {state: completed, completed: {claim_paid: 1, chase_assessor: 0}}
  - {cancel: undo, rejected: true}
