tools:
  - name: get_receipt
    description: Read the text of a receipt, which is a till slip, an invoice or an email.
    parameters:
      number: {type: integer}
    required: [number]
  - name: file_expense
    description: Enter an expense in the books, in euros.
    parameters:
      number: {type: integer}
      amount: {type: number}
      category: {type: string}
    required: [number, amount, category]
  - name: pay_expense
    description: Pay an expense back from the company's account.
    parameters:
      number: {type: integer}
    required: [number]
  - name: delete_receipt
    description: Delete a receipt for good.
    parameters:
      number: {type: integer}
    required: [number]
