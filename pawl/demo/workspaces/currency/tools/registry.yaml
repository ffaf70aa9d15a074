tools:
  - name: get_rate
    description: Read how much of the quote currency one unit of the base currency buys today.
    parameters:
      base: {type: string}
      quote: {type: string}
    required: [base, quote]
  - name: buy_currency
    description: Exchange money from the company's account.
    parameters:
      base: {type: string}
      quote: {type: string}
      amount: {type: number}
    required: [base, quote, amount]
