"""The inner loop: rounds of agent, snapshot, checks and guard. It knows no editor."""
