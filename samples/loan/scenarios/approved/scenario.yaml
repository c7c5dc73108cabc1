about: A good score and a small instalment need no clerk.
deploy: [../../loan.bpmn, ../../loan.dmn]
steps:
  - start: loan
    variables: {applicant: Ada Example, amount: 10000, months: 36, income: 3000, creditScore: 720, hasDefaulted: false}
  - expect: {state: completed, completed: {loan_approved: 1, review: 0}}
