"""What an agent may do unasked, and asking the user about the rest."""

from ralph_server.runner.agent.permissions.asking import (
    Asker,
    Permissions,
    Unanswered,
    stays_inside,
)
from ralph_server.runner.agent.permissions.commands import allowed_note

__all__ = ["Asker", "Permissions", "Unanswered", "allowed_note", "stays_inside"]
