name: reports
evolvable_layers: [skills]
