name: triage
evolvable_layers: [prompts, skills]
effects:
  get_issue: read
  add_label: write
  post_comment: send
  close_issue: destructive
