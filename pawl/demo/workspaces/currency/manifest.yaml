name: currency
evolvable_layers: [prompts, skills]
effects:
  get_rate: read
  buy_currency: spend
live: [get_rate]
