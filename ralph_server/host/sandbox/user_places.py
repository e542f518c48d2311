"""The places of the user's that every policy names.

A place is written as in a shell: `~/.ssh`, `$TMPDIR` or `${CARGO_HOME:-~/.cargo}/bin`.
A variable may list several paths, as `PATH` does.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ralph_server.core.base.policy import Access, Places
from ralph_server.host.storage import places

CACHE = "${XDG_CACHE_HOME:-~/.cache}"
CONFIG = "${XDG_CONFIG_HOME:-~/.config}"
DATA = "${XDG_DATA_HOME:-~/.local/share}"
STATE = "${XDG_STATE_HOME:-~/.local/state}"

_TEMPORARY = "/tmp /var/tmp /dev/shm $TMPDIR $TEMP $TMP $XDG_RUNTIME_DIR /run/postgresql"
_CREDENTIALS = f"""
    ~/.ssh $SSH_AUTH_SOCK ${{GNUPGHOME:-~/.gnupg}} $XDG_RUNTIME_DIR/gnupg
    ${{PASSWORD_STORE_DIR:-~/.password-store}} ~/.1password {CONFIG}/op {CONFIG}/sops
    {DATA}/keyrings $XDG_RUNTIME_DIR/keyring {DATA}/kwalletd ${{NETRC:-~/.netrc}}
    ~/.git-credentials {CONFIG}/git/credentials ~/.git-credential-cache {CACHE}/git/credential
    {CONFIG}/gh $GH_CONFIG_DIR {CONFIG}/glab-cli {CONFIG}/hub {CONFIG}/github-copilot
    ~/.aws $AWS_SHARED_CREDENTIALS_FILE ${{AZURE_CONFIG_DIR:-~/.azure}} ~/.oci ~/.s3cfg
    {CONFIG}/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS ${{KUBECONFIG:-~/.kube}}
    {CONFIG}/rclone {CONFIG}/doctl ~/.vault-token ~/.terraform.d/credentials.tfrc.json
    ${{PGPASSFILE:-~/.pgpass}} ~/.my.cnf ~/.pypirc ~/.gem/credentials
    {CACHE}/huggingface/token {CACHE}/huggingface/stored_tokens
    $HF_HOME/token $HF_HOME/stored_tokens
    ${{CARGO_HOME:-~/.cargo}}/credentials.toml ${{CARGO_HOME:-~/.cargo}}/credentials
    ~/.claude.json ~/.bash_history ~/.zsh_history {DATA}/fish/fish_history
    ~/.mozilla ~/snap/firefox {CONFIG}/google-chrome {CONFIG}/chromium
    ${{DOCKER_CONFIG:-~/.docker}}/config.json /var/run/docker.sock ~/.docker/desktop/docker.sock
    $XDG_RUNTIME_DIR/docker.sock $XDG_RUNTIME_DIR/podman
    {CONFIG}/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json
"""
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+):-([^}]*)\}")


def usual() -> Places:
    """Return the temporary folders and the user's cache as open, the rest of HOME as closed to
    writes, and credentials and ralph-server's own state as hidden."""
    return {
        **named("read", ["~"]),
        **named("write", _TEMPORARY.split()),
        **made([CACHE]),
        real(places.user_config().parent): "read",
        real(places.state_dir()): "none",
        **named("none", _CREDENTIALS.split()),
        **named("none", _CREDENTIALS.split(), variables={}),  # Not every tool heeds its variable.
    }


def named(
    access: Access, names: Iterable[str], variables: Mapping[str, str] = os.environ
) -> dict[Path, Access]:
    """Return these places with one access, but none that needs a variable which is not set.

    A name that leads to `/dev/null` turns something off, and is no place.
    """
    paths = (os.path.expanduser(path) for name in names for path in _expanded(name, variables))
    found = (real(path) for path in paths if os.path.isabs(path))
    return {path: access for path in found if path != Path(os.devnull)}


def made(names: Iterable[str]) -> dict[Path, Access]:
    """Return folders as open to writes, and make them, as no program can in a closed HOME."""
    folders = named("write", names)
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    return folders


def reserved(names: Iterable[str]) -> dict[Path, Access]:
    """Return places as closed to writes, and make the missing ones empty. A folder ends in `/`,
    and a file is made only in a folder that exists."""
    closed: dict[Path, Access] = {}
    for name in names:
        for path in named("read", [name]):
            closed[path] = "read"
            with contextlib.suppress(OSError):
                if name.endswith("/"):
                    path.mkdir(parents=True)
                    continue
                with path.open("x") as file:
                    path.chmod(0o600)  # The program may store a key in it later.
                    file.write("{}\n" if path.suffix == ".json" else "")
    return closed


def real(path: str | Path) -> Path:
    """Return a path as a policy names it, with every link resolved."""
    return Path(os.path.realpath(path))


def _expanded(name: str, variables: Mapping[str, str]) -> list[str]:
    if not (variable := _VARIABLE.match(name)):
        return [name]
    value = variables.get(variable[1] or variable[2]) or variable[3]
    return [path + name[variable.end() :] for path in re.split(":(?=/)", value)] if value else []
