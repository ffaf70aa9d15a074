"""How a trace comes to be; effects and their matchers; goldens and cassettes."""
