"""The mathematics behind the gate, bisection and erosion. Each of those has its own module a level up."""
