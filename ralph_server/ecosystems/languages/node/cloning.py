"""Making a copy of node_modules belong to the project's copy. Its links are mended elsewhere."""

from pathlib import Path

from ralph_server.ecosystems.moves import Moves, rewrite

FOLDER = "node_modules"
INSTALL_RECORDS = ("*/package.json", "@*/*/package.json", ".package-lock.json", ".pnpm/lock.yaml")
# pnpm's programs are scripts that set NODE_PATH, and its notes say where it installs to.
_NAME_THEIR_PLACE = (
    ".bin/*",
    ".pnpm/node_modules/.bin/*",
    ".pnpm/*/node_modules/*/node_modules/.bin/*",
    ".modules.yaml",
    ".pnpm-workspace-state*.json",
)


def repoint(modules: Path, moves: Moves) -> None:
    """Rewrites the files in a copied node_modules that name the original."""
    for pattern in _NAME_THEIR_PLACE:
        for file in modules.glob(pattern):
            rewrite(file, moves.text)
