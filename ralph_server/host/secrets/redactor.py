"""Masking the secrets that are known by value, in any text that is sent, stored or printed."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from ralph_server.core.base.text import inert
from ralph_server.host.secrets import masking, values
from ralph_server.host.secrets.commands import Commands
from ralph_server.host.secrets.env_files import EnvFiles
from ralph_server.host.secrets.masking import MASK, Finder, Match, encoded
from ralph_server.host.secrets.values import Secret

Held = Callable[[Collection[bytes]], Collection[bytes]]
"""Returns those of the texts that the project's committed files hold."""
_PROVIDER_KEY = re.compile(r"API_?KEY$|_TOKEN$|SECRET(_ACCESS)?(_KEY)?$")
_CONTROLS = bytes({*range(32), 127} - {*b"\t\n\r"})
_BLOCK_CHARS = 60_000
_LOOKUPS = 50
_WORD_CHARS = 400


class Redactor:
    """Masks the secrets of this process's environment, of the folders' env files, and given keys.

    It never forgets one, so a key that has been replaced or moved stays masked. The committed
    files are searched only for a value that turns up in a text, which few ever do.
    """

    def __init__(
        self,
        keys: Iterable[str | None] = (),
        folders: Collection[Path] = (),
        held: Held = lambda texts: (),
    ) -> None:
        self.commands: Commands = {}
        self._files = EnvFiles(folders)
        self.held = held
        # A local server's password is often the project's name, which stands in every path.
        self._is_public = {encoded(part): True for folder in folders for part in folder.parts}
        self._lookups = 0
        self._secrets: dict[tuple[str, str], Secret] = {}
        self._finders: tuple[Finder, Finder] | None = None
        self._lock = threading.RLock()
        for key in filter(None, keys):
            self.add(values.in_variable("API_KEY", key))
        self.learn()

    def learn(self) -> None:
        """Also mask the secrets that the environment has now."""
        for name, value in os.environ.items():
            self.add(values.in_variable(name, value))

    def add(self, secrets: Iterable[Secret]) -> None:
        """Also mask these."""
        for secret in secrets:
            if (key := (secret.before, secret.value)) not in self._secrets:
                with self._lock:
                    self._secrets, self._finders = self._secrets | {key: secret}, None

    def add_passwords_in(self, commands: Iterable[str]) -> None:
        """Also mask the passwords that are written out in these commands."""
        self.add(secret for command in commands for secret in values.in_command(command))

    def watch(self, env_files: Iterable[Path]) -> None:
        """Also mask what these env files hold, now or later."""
        with self._lock:
            self._files.add(env_files)

    def keep(self, commands: Iterable[str]) -> bool:
        """Remember how to `restore` the commands that masking changes. Return if any is new.

        A command that differs from a kept one only in a secret gets a further mask, to tell them
        apart.
        """
        before = len(self.commands)
        for command in commands:
            is_new = MASK not in command and command not in self.commands.values()
            if is_new and (masked := self(command)) != command:
                while masked in self.commands:
                    masked = masked.replace(MASK, MASK + MASK, 1)
                self.commands[masked] = command
        return len(self.commands) > before

    def restore(self, command: str) -> str:
        """Return a command, with each kept command in it as it really is. Only to run it."""
        for masked in sorted(self.commands, key=len, reverse=True):
            command = command.replace(masked, self.commands[masked])
        return command

    def refresh(self) -> None:
        """Learn the secrets of the env files that have appeared or changed."""
        with self._lock:
            self.add(self._files.new_secrets())

    def has_secrets(self) -> bool:
        """Return whether there is anything to mask, after a look at the env files."""
        self.refresh()
        return bool(self._secrets)

    def __call__(self, text: str) -> str:
        """Return the text with its secrets masked, after a look at the env files."""
        return self.mask(text) if self.has_secrets() else text

    def mask(self, text: str) -> str:
        """Mask what is known already. No secret spans lines, so a long text is taken in blocks."""
        if not self._secrets:
            return text
        parts, copied, start = list[str](), 0, 0
        while start < len(text):
            end = text.find("\n", start + _BLOCK_CHARS) + 1 or len(text)
            block = text[start:end]
            if (masked := self._mask_block(block)) != block:
                parts += [text[copied:start], masked]
                copied = end
            start = end
        return "".join([*parts, text[copied:]]) if parts else text

    def _mask_block(self, text: str) -> str:
        """A text in which colours or controls break up a secret loses those too."""
        data = encoded(text)
        masked = _decoded(self.mask_bytes(data))
        if len(data.translate(None, _CONTROLS)) == len(data):
            return masked
        plain = inert(text)
        masked_plain = _decoded(self.mask_bytes(encoded(plain)))
        return masked if masked_plain in (plain, inert(masked)) else masked_plain

    def mask_bytes(self, data: bytes) -> bytes:
        """Mask what is known already, and leave every other byte as it is."""
        if not self._secrets:
            return data
        whole, pieces = self._get_finders()
        data = masking.masked(data, self._real(whole.find(data)), lambda texts: ())
        return masking.masked(data, self._real(pieces.find(data)), self._committed)

    def find(self, data: bytes) -> list[Match]:
        """Return where whole secrets stand in the data."""
        return list(self._real(self._get_finders()[0].find(data))) if self.has_secrets() else []

    def undecided(self, text: str) -> int:
        """Return how many characters at the end of a streamed piece may be part of a secret."""
        if not self.has_secrets():
            return 0
        cut = len(text) - len(re.split(r"\s", text[-_WORD_CHARS:])[-1])
        spaced = [before + value for before, value in self._secrets if " " in before + value]
        starts = (n for one in spaced for n in range(len(one)) if text.endswith(one[:n], 0, cut))
        return len(text) - cut + max(starts, default=0)

    def _get_finders(self) -> tuple[Finder, Finder]:
        with self._lock:
            known = self._secrets.values()
            self._finders = self._finders or (masking.whole_values(known), masking.pieces(known))
            return self._finders

    def _real(self, matches: Iterable[Match]) -> Iterator[Match]:
        """The matches that are not of a dummy."""
        is_real: dict[Secret, bool] = {}
        for match in matches:
            if (secret := match.secret) not in is_real:
                if _as_written(secret) not in self._is_public:
                    self._look_up(list(map(_as_written, self._secrets.values())))
                is_real[secret] = not self._is_public[_as_written(secret)]
            if is_real[secret]:
                yield match

    def _committed(self, pieces: Collection[bytes]) -> set[bytes]:
        """Each lookup starts git, so after a number of them a new piece is simply masked."""
        if self._lookups < _LOOKUPS and len(pieces) < 1_000:
            self._look_up(pieces)
        return {piece for piece in pieces if self._is_public.get(piece)}

    def _look_up(self, texts: Collection[bytes]) -> None:
        if new := [text for text in texts if text not in self._is_public]:
            self._lookups += 1
            held = self.held(new)
            self._is_public.update({text: text in held for text in new})


def key_variables() -> list[str]:
    """Return the environment variables that hold a provider's key or a token."""
    names = filter(_PROVIDER_KEY.search, os.environ)
    return [name for name in names if values.in_variable(name, os.environ[name])]


def mask_message(message: str) -> str:
    """Mask a message that belongs to no run, such as a refusal. It may quote a command."""
    redact = Redactor()
    redact.add_passwords_in([message])
    return redact(message)


def _as_written(secret: Secret) -> bytes:
    return encoded(secret.before + secret.value + secret.after)


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")
