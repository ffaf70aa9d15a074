name: expenses
evolvable_layers: [prompts, skills]
effects:
  get_receipt: read
  file_expense: write
  pay_expense: spend
  delete_receipt: destructive
