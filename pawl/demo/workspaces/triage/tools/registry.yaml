tools:
  - name: get_issue
    description: Read an issue, with its title, its text and the days since its last activity.
    parameters:
      number: {type: integer}
    required: [number]
  - name: add_label
    description: Add one label to an issue.
    parameters:
      number: {type: integer}
      label: {type: string}
    required: [number, label]
  - name: post_comment
    description: Comment on an issue. Everyone who follows it gets an email.
    parameters:
      number: {type: integer}
      text: {type: string}
    required: [number, text]
  - name: close_issue
    description: Close an issue.
    parameters:
      number: {type: integer}
    required: [number]
