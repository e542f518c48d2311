"""What an agent is told, and the interface that every agent has."""
