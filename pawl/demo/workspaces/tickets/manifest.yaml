name: tickets
evolvable_layers: [skills]
