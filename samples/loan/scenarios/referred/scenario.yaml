about: A middling score and a large instalment go to a clerk.
deploy: [../../loan.bpmn, ../../loan.dmn]
steps:
  - start: loan
    variables: {applicant: Ada Example, amount: 10000, months: 36, income: 1200, creditScore: 640, hasDefaulted: false}
  - {complete: review, variables: {granted: true}}
  - expect: {state: completed, completed: {loan_approved: 1}}
